// An integer that JavaScript would round reaches a script as a string, so a script must be able to send that back.
import { fieldsOf, isObject, type JsonObject, typesOf } from "../../catalog/schema/json-schema.ts";
import type { Description } from "./description/description.ts";

const DIGITS = /^-?[1-9]\d{15,}$/;

export function isLong(schema: JsonObject): boolean {
  return (schema.format === "int64" || schema.format === "uint64") && isInteger(schema);
}

export function isInteger(schema: JsonObject): boolean {
  const types = typesOf(schema) ?? [];
  return types.includes("integer") && !types.includes("string") && !schema.enum;
}

export function orDigits(schema: JsonObject): JsonObject {
  return { ...schema, type: [...(typesOf(schema) ?? []), "string"], pattern: DIGITS.source };
}

/** As JSON, in which such a string is a number again where the schema wants one. */
export function jsonOf(description: Description, schema: unknown, value: unknown): string {
  const write = (part: unknown, schemas: readonly unknown[]): string => {
    const layers = schemas.flatMap((each) => description.layers(each));
    if (Array.isArray(part)) {
      const items = layers.map((layer) => layer.items);
      return `[${part.map((item) => write(item, items))}]`;
    }
    if (isObject(part)) {
      const of = (key: string) => layers.map((layer) => fieldsOf(layer.properties)[key] ?? layer.additionalProperties);
      return `{${Object.entries(part).map(([key, member]) => `${JSON.stringify(key)}:${write(member, of(key))}`)}}`;
    }
    const isNumber = layers.some(isLong) && !layers.some((layer) => typesOf(layer)?.includes("string"));
    return isNumber && typeof part === "string" && DIGITS.test(part) ? part : JSON.stringify(part);
  };
  const text = JSON.stringify(value);
  return /"-?\d{16,}"/.test(text) ? write(value, [schema]) : text;
}
