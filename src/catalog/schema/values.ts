import { isObject } from "./json-schema.ts";

/** It forgives rounding, so that 0.07 counts as a multiple of 0.01. */
export function isMultiple(value: number, step: number): boolean {
  if (Number.isInteger(step)) return value % step === 0;
  const quotient = value / step;
  return !(Math.abs(Math.round(quotient) - quotient) > Math.abs(quotient) * 1e-14);
}

export function codePoints(text: string): number {
  return text.replace(/[\ud800-\udbff][\udc00-\udfff]/g, "_").length;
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
