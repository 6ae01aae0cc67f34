import { openSync } from "node:fs";
import { createInterface } from "node:readline";
import { ReadStream } from "node:tty";

/** Lines typed at the terminal. It stays in its line mode, so Ctrl-C is a signal and there is nothing to restore. */
export class Keyboard {
  readonly #input: ReadStream;
  readonly #lines: AsyncIterator<string>;
  /** A read that an abandoned question began. The next question takes it over. */
  #pending: Promise<IteratorResult<string>> | undefined;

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
  line(signal: AbortSignal): Promise<string | undefined> {
    // A terminal that has hung up fails the read.
    this.#pending ??= this.#lines.next().catch(() => ({ done: true, value: undefined }));
    return new Promise((resolve) => {
      const abandon = () => resolve(undefined);
      signal.addEventListener("abort", abandon, { once: true });
      void this.#pending?.then(({ value }) => {
        if (signal.aborted) return;
        signal.removeEventListener("abort", abandon);
        this.#pending = undefined;
        resolve(value);
      });
    });
  }

  close(): void {
    this.#input.destroy();
  }
}
