// biome-ignore lint/suspicious/noControlCharactersInRegex: colours are dropped, since spelling them out only adds noise
const COLOURS = /\x1b\[[\d;]*m/g;
/** Control characters other than tab and newline, and the marks that reorder text on a screen. */
const UNSAFE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;
const UNSEEN = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** Text that cannot drive a terminal. Applied to JSON, it gives JSON of the same value. */
export function printable(text: string): string {
  return text.replace(COLOURS, "").replaceAll("\r\n", "\n").replace(UNSAFE, spell);
}

/** Text on one line with nothing dropped or invisible, for what a person has to judge. */
export function literal(text: string): string {
  return text.replace(UNSEEN, spell);
}

function spell(char: string): string {
  return char.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Printable text on one line of at most `columns` characters. */
export function oneLine(text: string, columns: number): string {
  const line = printable(text.slice(0, 4 * columns).replace(/\s+/g, " "));
  return line.length > columns ? `${line.slice(0, columns - 1)}…` : line;
}

/** As in `conversation c1, user ada`, without the parts that are absent. */
export function whose(parts: Record<string, string | undefined>): string {
  return Object.entries(parts)
    .flatMap(([label, name]) => (name === undefined ? [] : `${label} ${literal(name)}`))
    .join(", ");
}

/** As in `2025-01-07 09:30:00`. */
export function localTime(ms: number): string {
  const shifted = new Date(ms - 60_000 * new Date(ms).getTimezoneOffset());
  return shifted.toISOString().slice(0, 19).replace("T", " ");
}

/** A pipe gets the same text as a terminal, since `tee`, `head` or `grep` passes it on to one. */
export function print(text: string): void {
  process.stdout.write(printable(text));
}

export function printJson(value: object): void {
  print(`${JSON.stringify(value)}\n`);
}

export function warn(message: string): void {
  process.stderr.write(`toolcell: ${printable(message)}\n`);
}

/** A reader that has gone away, such as `head` or a closed terminal, is no failure. A full disk is one. */
export function guardStreams(): void {
  process.stderr.on("error", () => {});
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code === "EPIPE" || error.code === "ECONNRESET" || process.stdout.isTTY) return;
    warn(`Cannot write the output: ${error.message}`);
    process.exitCode = 1;
  });
}
