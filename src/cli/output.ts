// biome-ignore lint/suspicious/noControlCharactersInRegex: colours are dropped, since spelling them out only adds noise
const COLOURS = /\x1b\[[\d;]*m/g;
/** Control characters other than tab and newline, and the marks that reorder text on a screen. */
const UNSAFE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Text that cannot drive a terminal. Applied to JSON, it gives JSON of the same value. */
export function printable(text: string): string {
  return text
    .replace(COLOURS, "")
    .replaceAll("\r\n", "\n")
    .replace(UNSAFE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Printable text on one line of at most `columns` characters. */
export function oneLine(text: string, columns: number): string {
  const line = printable(text.slice(0, 4 * columns).replace(/\s+/g, " "));
  return line.length > columns ? `${line.slice(0, columns - 1)}…` : line;
}

/** A pipe gets the same text as a terminal, since `tee`, `head` or `grep` passes it on to one. */
export function print(text: string): void {
  process.stdout.write(printable(text));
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
