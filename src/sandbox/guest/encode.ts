// A replacer would make QuickJS call back for every value. Instead, the types that JSON cannot show get a `toJSON`
// that exists only while the bridge is encoding, so a script's own JSON.stringify is unchanged.
import { ITERATOR, readable } from "../readable.ts";
import { $Map, $String, $TypeError, defineProperty, getPrototypeOf, mapGet, mapSet, stringify } from "./intrinsics.ts";

const PENDING = "[Promise: await it to get its value]";

let purpose: "output" | "data" | undefined;
// A value converts to the same object each time, so that a cycle through it is seen as one.
let converted: Map<object, unknown> | undefined;

function convert(this: object): unknown {
  converted ??= new $Map();
  let value = mapGet(converted, this);
  if (value === undefined) {
    value = readable(this);
    mapSet(converted, this, value);
  }
  return value;
}

function convertPromise(): string {
  if (purpose === "output") return PENDING;
  throw new $TypeError("a Promise cannot be sent or stored. Await it first.");
}

function convertWhileEncoding(prototype: object, toJSON: () => unknown): void {
  defineProperty(prototype, "toJSON", {
    configurable: true,
    get: () => (purpose ? toJSON : undefined),
    set(this: object, value: unknown) {
      defineProperty(this, "toJSON", { value, writable: true, enumerable: true, configurable: true });
    },
  });
}

for (const { prototype } of [Map, Set, Error, RegExp, ArrayBuffer, DataView, getPrototypeOf(Uint8Array)]) {
  convertWhileEncoding(prototype, convert);
}
convertWhileEncoding(ITERATOR, convert);
convertWhileEncoding(Promise.prototype, convertPromise);

/** What the bridge is encoding for at this moment, if it is. */
export function encodingFor(): typeof purpose {
  return purpose;
}

/** Like JSON.stringify: nothing for `undefined` or a function, and a TypeError for a cycle or a BigInt. */
export function encode(
  value: unknown,
  as: "output" | "data",
  replacer?: (this: unknown, key: string, part: unknown) => unknown,
): string | undefined {
  const outer = purpose;
  purpose = as;
  try {
    return stringify(value, replacer);
  } finally {
    purpose = outer;
    converted = undefined;
  }
}

export function toText(value: unknown): string {
  if (typeof value !== "object" || value === null) return $String(value);
  return encode(value, "output") ?? "undefined";
}

/** For a value that `toText` refuses: a cycle is marked, and a BigInt is spelt out. */
export function toLooseText(value: unknown): string | undefined {
  const holders: unknown[] = [];
  return encode(value, "output", function (_key, part) {
    if (typeof part === "bigint") return `${part}n`;
    if (typeof part !== "object" || part === null) return part;
    holders.length = holders.lastIndexOf(this) + 1;
    if (holders.includes(part)) return "[Circular]";
    holders.push(part);
    return part;
  });
}
