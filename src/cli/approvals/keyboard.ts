import { openSync } from "node:fs";
import { createInterface } from "node:readline";
import { ReadStream } from "node:tty";
import { aborted } from "node:util";

/** Lines typed at the terminal. It stays in its line mode, so Ctrl-C is a signal and there is nothing to restore. */
export class Keyboard {
  readonly #input: ReadStream;
  readonly #lines: AsyncIterator<string>;
  /** A read cannot be taken back, so one whose question was withdrawn serves the next. */
  #reading: Promise<string | undefined> | undefined;

  /** `undefined` when nobody would see a question, or could answer it. */
  static open(): Keyboard | undefined {
    if (!process.stderr.isTTY) return undefined;
    if (process.stdin.isTTY && process.stdin.readable) return new Keyboard(process.stdin);
    try {
      // Stdin is taken, for example by the script.
      return new Keyboard(new ReadStream(openSync("/dev/tty", "r")));
    } catch {
      return undefined;
    }
  }

  private constructor(input: ReadStream) {
    this.#input = input;
    this.#lines = createInterface({ input, terminal: false })[Symbol.asyncIterator]();
  }

  /** `undefined` at the end of input, or once the signal aborts. */
  async line(signal?: AbortSignal): Promise<string | undefined> {
    this.#reading ??= this.#lines.next().then(
      ({ value }) => value,
      // A terminal that has hung up fails the read.
      () => undefined,
    );
    const line = await Promise.race([this.#reading, ...(signal ? [aborted(signal, this).then(() => undefined)] : [])]);
    if (line !== undefined) this.#reading = undefined;
    return line;
  }

  close(): void {
    this.#input.destroy();
  }
}
