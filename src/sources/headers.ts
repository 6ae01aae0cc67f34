export function isHeaderName(name: string): boolean {
  return /^[\w!#$%&'*+.^`|~-]+$/.test(name);
}

export function isHeaderValue(value: unknown): value is string {
  return typeof value === "string" && /^[\t\x20-\x7e\x80-\xff]*$/.test(value);
}

/** A server that quotes a token leaves out the scheme in front of it. */
export function withoutScheme(value: string): string {
  return value.trim().replace(/^[a-z]+ +/i, "");
}
