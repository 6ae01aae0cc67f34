// Finds the lines of files that match, a block of lines at a time, so a file's size costs no memory.
import { StringDecoder } from "node:string_decoder";
import { interruptAfter, OutOfTime } from "../../catalog/schema/deadline.ts";
import { messageOf } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import { chunksOf, isBinary, type Pace } from "./files.ts";
import type { Secrets } from "./secrets.ts";

export interface Match {
  path: string;
  line: number;
  text: string;
  before?: string[];
  after?: string[];
}

export interface Query {
  regex: RegExp;
  /** The lines to keep on each side of a match. */
  context: number;
  limit: number;
  maxChars: number;
  /** A longer line is cut, around its match. */
  lineChars: number;
}

/** A pattern that is slow on one minified file is of use. One that is slow on this many is not. */
const MAX_SLOW_FILES = 3;

export function compilePattern(pattern: string, literal: boolean, ignoreCase: boolean): RegExp {
  // Models write patterns for ripgrep, which takes its flag in this form.
  const source = literal ? pattern.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") : pattern.replace(/^\(\?i\)/, "");
  const flags = ignoreCase || (!literal && source !== pattern) ? "is" : "s";
  if (!literal && /\[:[a-z]+:\]/.test(source)) {
    throw new Error("The pattern is a JavaScript regular expression, which has no [:class:]. Use \\s, \\d or \\w.");
  }
  try {
    // Unicode mode refuses harmless escapes such as \" and \-, so it is kept for the patterns that need it.
    return new RegExp(source, /\\[pPu]\{|[\u{10000}-\u{10ffff}]/u.test(source) ? `${flags}u` : flags);
  } catch (error) {
    throw new Error(`${messageOf(error)}. To search for the text as it is, set literal: true.`);
  }
}

export class Search {
  readonly matches: Match[] = [];
  /** There is a match that is not among `matches`. */
  truncated = false;
  #chars = 0;
  #slowFiles = 0;

  constructor(
    private readonly query: Query,
    private readonly secrets: Secrets,
    private readonly pace: Pace,
  ) {}

  /** Resolves with the reason, if the file was not searched to its end. */
  async file(real: string, path: string): Promise<string | undefined> {
    const decoder = new StringDecoder();
    const scan = this.#scanner(path);
    let rest: string | undefined;
    try {
      for (const chunk of chunksOf(real)) {
        if (rest === undefined && isBinary(chunk)) return BINARY;
        const text = rest === undefined ? decoder.write(chunk).replace(/^\ufeff/, "") : decoder.write(chunk);
        const end = text.lastIndexOf("\n") + 1;
        if (end > 0) scan((rest ?? "") + text.slice(0, end));
        rest = end > 0 ? text.slice(end) : (rest ?? "") + text;
        if (this.truncated) return undefined;
        if (rest.length > LIMITS.fileBytes) return "it has a line that is too long";
        await this.pace.step();
      }
      if (rest) scan(`${rest}${decoder.end()}\n`);
      return undefined;
    } catch (error) {
      const { syscall, code } = error as NodeJS.ErrnoException;
      if (syscall) return `it cannot be read (${code})`;
      if (!(error instanceof OutOfTime)) throw error;
      if (++this.#slowFiles < MAX_SLOW_FILES) return "the pattern takes too long on it";
      throw new Error(
        "The pattern takes too long. Avoid a leading .* and nested repeats such as (a+)+, or set literal.",
      );
    }
  }

  /** Takes the blocks of one file in turn. Each ends with a line end. */
  #scanner(path: string): (block: string) => void {
    const { regex, context, limit, maxChars } = this.query;
    let recent: string[] = [];
    let first = 1;
    /** The matches that lack some of the lines after them. */
    let open: Required<Match>[] = [];
    return (block) => {
      // Masked first, or a pattern could spell a key out by what it matches.
      const lines = this.secrets.mask(block).split(/\r?\n/).slice(0, -1);
      const columns = interruptAfter(LIMITS.patternMs, () => lines.map((line) => line.search(regex)));
      const known = recent.concat(lines);
      const keep = (from: number, to: number): string[] =>
        known.slice(Math.max(0, recent.length + from), recent.length + to).map((line) => this.#keep(line, 0));
      for (const { after } of open) after.push(...keep(0, context - after.length));
      for (const [index, column] of columns.entries()) {
        if (column < 0) continue;
        const match: Match = { path, line: first + index, text: this.#keep(lines[index] as string, column) };
        if (context > 0) {
          Object.assign(match, { before: keep(index - context, index), after: keep(index + 1, index + 1 + context) });
          open.push(match as Required<Match>);
        }
        this.#chars += path.length;
        this.truncated = this.matches.length >= limit || (this.#chars > maxChars && this.matches.length > 0);
        if (this.truncated) return;
        this.matches.push(match);
      }
      open = open.filter(({ after }) => after.length < context);
      recent = context > 0 ? known.slice(-context) : [];
      first += lines.length;
    };
  }

  #keep(line: string, column: number): string {
    const { lineChars } = this.query;
    const from = line.length > lineChars ? Math.max(0, column - Math.floor(lineChars / 4)) : 0;
    const text = `${from > 0 ? "…" : ""}${line.slice(from, from + lineChars)}${line.length > from + lineChars ? "…" : ""}`;
    this.#chars += text.length + 1;
    // The copy lets go of the block that the line is a slice of, and mends a character that the cut has split.
    return Buffer.from(text).toString();
  }
}

export const BINARY = "it is binary or UTF-16";
