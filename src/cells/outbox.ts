import { LIMITS } from "../limits.ts";
import type { Output } from "../sandbox/protocol.ts";

/** A cell's output, and how far the model has read it. */
export class Outbox {
  count = 0;
  #unread: Output[] = [];
  #unreadMediaBytes = 0;
  /** Texts stay after they are read, for `loadOutput`. Media does not. */
  readonly #texts: string[] = [];

  add(output: Output): void {
    this.count++;
    this.#unread.push(output);
    if ("text" in output) this.#texts.push(output.text);
    else this.#unreadMediaBytes += Buffer.byteLength(output.data, "base64");
  }

  take(): Output[] {
    const outputs = this.#unread;
    this.#unread = [];
    this.#unreadMediaBytes = 0;
    return outputs;
  }

  /** All text so far, read or not. */
  text(): string {
    return this.#texts.join("\n");
  }

  /** The reason, if that many more bytes of media do not fit in the next observation. */
  refuseMedia(bytes: number): string | undefined {
    if (this.#unreadMediaBytes + bytes <= LIMITS.unreadMediaBytes) return undefined;
    return `one result holds at most ${LIMITS.unreadMediaBytes} bytes of images and audio. Call yield_control() first.`;
  }
}
