import { isObject } from "./json-schema.ts";

/** Decimal places to which a quotient must be whole, so that 0.07 counts as a multiple of 0.01. */
export const MULTIPLE_PRECISION = 6;

export function isMultiple(value: number, step: number): boolean {
  return !(Math.abs(Math.round(value / step) - value / step) > 10 ** -MULTIPLE_PRECISION);
}

export function hasType(value: unknown, type: string): boolean {
  if (type === "integer") return Number.isInteger(value);
  if (type === "number") return Number.isFinite(value);
  if (type === "array") return Array.isArray(value);
  if (type === "object") return isObject(value);
  return type === "null" ? value === null : typeof value === type;
}

/** A text that two JSON values share exactly when they are equal. */
export function canonical(value: unknown): string {
  return JSON.stringify(value, (_key, part) =>
    isObject(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part,
  );
}

/** The index of the first item that equals an earlier one, or -1. */
export function firstDuplicate(items: readonly unknown[]): number {
  const primitives = new Set<unknown>();
  const objects = new Set<unknown>();
  return items.findIndex((item) => {
    const [seen, key] = typeof item === "object" ? [objects, canonical(item)] : [primitives, item];
    return seen.size === seen.add(key).size;
  });
}

export function countValues(value: unknown): number {
  const objects = new Set<unknown>([value]);
  let count = 1;
  for (const object of objects) {
    for (const part of Object.values(object ?? {})) {
      count++;
      if (typeof part === "object") objects.add(part);
    }
  }
  return count;
}
