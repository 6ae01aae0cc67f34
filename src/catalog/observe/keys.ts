// Whether the keys of an object are names of fields, or data such as ids, addresses, paths and dates.

const NAME = /^[$@_]{0,2}\p{L}[\p{L}_-]*(?:(?<![_-])\d{1,3}[\p{L}_-]*)?$/u;
const NAME_CHARS = 48;

export function isFieldName(key: string): boolean {
  if (key.length > NAME_CHARS || key === "__proto__" || !NAME.test(key.replace(/^@odata\./, ""))) return false;
  // A random token of letters changes case far more often than words do.
  return key.length < 8 || 4 * (key.match(/\p{Ll}\p{Lu}/gu)?.length ?? 0) <= key.length;
}

/** For keys that could each be a name, and whose values all have one type, of that kind. */
export function areData(keys: readonly string[], kind: string | undefined): boolean {
  const areAll = (pattern: RegExp): boolean => keys.every((key) => pattern.test(key));
  if (keys.length >= 2 && areAll(/\d$/)) return true;
  // Places, people and codes. A pair of strings is more often like `{ Key, Value }`.
  if (keys.length >= (kind === "string" ? 3 : 2) && areAll(/^\p{Lu}(?:\p{Ll}*|\p{Lu}*)$/u)) return true;
  return keys.length >= (kind === "object" || kind === "array" ? 3 : kind === "string" ? 24 : 12);
}
