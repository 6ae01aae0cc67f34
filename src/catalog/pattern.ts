/** Whether a name fits a pattern in which `*` stands for any run of characters. It never backtracks. */
export function matches(pattern: string, name: string): boolean {
  const [first = "", ...middle] = pattern.split("*");
  const last = middle.pop();
  if (last === undefined) return name === pattern;
  if (!name.startsWith(first)) return false;
  let position = first.length;
  for (const part of middle) {
    const found = name.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return name.slice(position).endsWith(last);
}

export function isPattern(rule: string): boolean {
  return rule.includes("*");
}

/** Whether any name that starts with `prefix` fits the pattern. */
export function mayStartWith(pattern: string, prefix: string): boolean {
  const [start = ""] = pattern.split("*");
  return start.startsWith(prefix) || (start !== pattern && prefix.startsWith(start));
}
