import { distance } from "fastest-levenshtein";
import { localName, squash } from "./words.ts";

/** Only the end of a longer name is compared, which bounds the work for each name. */
const COMPARED_CHARS = 128;

/**
 * The names that `wanted` may have meant, nearest first.
 *
 * @example nearNames("readFil", ["mcp__files__read_file", "bash"]) // ["mcp__files__read_file"]
 */
export function nearNames(wanted: string, names: readonly string[], limit = 3): string[] {
  const target = spell(wanted);
  if (target.whole === "") return [];
  const near: { name: string; gap: number; edits: number }[] = [];
  for (const name of names) {
    const candidate = spell(name);
    const gap = gapBetween(target, candidate);
    if (gap < Infinity) near.push({ name, gap, edits: distance(target.whole, candidate.whole) });
  }
  return near
    .sort((a, b) => a.gap - b.gap || a.edits - b.edits)
    .slice(0, limit)
    .map(({ name }) => name);
}

interface Spelling {
  readonly whole: string;
  readonly local: string;
}

function spell(name: string): Spelling {
  const end = name.slice(-COMPARED_CHARS);
  return { whole: squash(end), local: squash(localName(end)) };
}

function gapBetween(a: Spelling, b: Spelling): number {
  if (a.whole === b.whole) return 0;
  const edits = Math.min(distance(a.local, b.local), distance(a.whole, b.whole));
  return edits <= Math.min(a.local.length, b.local.length) / 4 ? edits + 1 : Infinity;
}
