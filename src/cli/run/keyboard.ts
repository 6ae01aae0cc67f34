import { openSync } from "node:fs";
import { createInterface } from "node:readline";
import { ReadStream } from "node:tty";
import { aborted } from "node:util";

/** Lines typed at the terminal. It stays in its line mode, so Ctrl-C is a signal and there is nothing to restore. */
export class Keyboard {
  readonly #input: ReadStream;
  readonly #lines: AsyncIterator<string>;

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
  async line(signal: AbortSignal): Promise<string | undefined> {
    const read = this.#lines.next().then(
      ({ value }) => value,
      // A terminal that has hung up fails the read.
      () => undefined,
    );
    return Promise.race([read, aborted(signal, this).then(() => undefined)]);
  }

  close(): void {
    this.#input.destroy();
  }
}
