import { isObject } from "../catalog/schema/json-schema.ts";
import { shown } from "../dialects/text.ts";
import { ToolcellError } from "../errors.ts";

export type Kind = readonly [expected: string, accepts: (value: unknown) => boolean];

export const BOOLEAN: Kind = ["a boolean", (value) => typeof value === "boolean"];
export const NAMES: Kind = [
  "an array of tool names",
  (value) => Array.isArray(value) && value.every((name) => typeof name === "string"),
];
/** For a key that is passed on to something with a check of its own. */
export const PASSED_ON: Kind = ["anything", () => true];

export function checkOptions(options: unknown, kinds: Record<string, Kind>): void {
  if (!isObject(options)) throw misuse(`options must be an object, not ${shown(options)}.`);
  for (const [key, value] of Object.entries(options)) {
    if (value === undefined) continue;
    if (!Object.hasOwn(kinds, key)) {
      throw misuse(`options has the unknown key ${shown(key)}. Its keys are ${Object.keys(kinds).join(", ")}.`);
    }
    const [expected, accepts] = kinds[key] as Kind;
    if (!accepts(value)) throw misuse(`options.${key} must be ${expected}, not ${shown(value)}.`);
  }
}

export function misuse(message: string): ToolcellError {
  return new ToolcellError("invalid_option", message);
}
