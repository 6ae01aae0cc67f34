import { clip } from "../catalog/schema/json-schema.ts";
import { count } from "../dialects/text.ts";
import { LIMITS } from "../limits.ts";

/** What scripts have passed to `notify`, until the model's next result takes it. The newest are kept. */
export class Notes {
  #waiting: { cellId: string; text: string }[] = [];
  #omitted = 0;

  add(cellId: string, text: string): void {
    if (this.#waiting.push({ cellId, text: clip(text, LIMITS.noteChars) }) <= LIMITS.waitingNotes) return;
    this.#waiting.shift();
    this.#omitted++;
  }

  drop(cellId: string): void {
    this.#waiting = this.#waiting.filter((note) => note.cellId !== cellId);
    if (this.#waiting.length === 0) this.#omitted = 0;
  }

  take(): string | undefined {
    if (this.#waiting.length === 0) return undefined;
    const lines = this.#waiting.splice(0).map(({ cellId, text }) => `Note from cell ${cellId}: ${text}`);
    if (this.#omitted > 0) lines.unshift(`[${count(this.#omitted, "earlier note")} omitted]`);
    this.#omitted = 0;
    return lines.join("\n");
  }
}
