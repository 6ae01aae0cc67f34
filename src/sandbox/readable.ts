// JSON.stringify gives "{}" for these. Both the guest and the host convert them with this one function.

/** The JSON form of a Map, Set, Error, RegExp, iterator or bytes. Any other value is returned as it is. */
export function readable(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Map) {
    return [...value.keys()].every((key) => typeof key === "string") ? Object.fromEntries(value) : [...value];
  }
  if (value instanceof Set || Object.prototype.isPrototypeOf.call(ITERATOR, value))
    return [...(value as Iterable<unknown>)];
  if (value instanceof Error) {
    const { name, message, cause, errors } = value as AggregateError;
    return { name, message, ...(value as object), cause, errors };
  }
  if (value instanceof RegExp) return String(value);
  if (value instanceof ArrayBuffer) return [...new Uint8Array(value)];
  if (value instanceof DataView) return [...new Uint8Array(value.buffer, value.byteOffset, value.byteLength)];
  if (value instanceof BigInt64Array || value instanceof BigUint64Array) return Array.from(value, String);
  return ArrayBuffer.isView(value) ? [...(value as Uint8Array)] : value;
}

export const ITERATOR: object = Object.getPrototypeOf(Object.getPrototypeOf([].values()));
