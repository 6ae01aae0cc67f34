import { LIMITS } from "../limits.ts";
import type { Job } from "./job.ts";
import { keyOfCall, type PutUp, type Sign } from "./signposts.ts";

/**
 * A cancelled request gets no response, so its model does not know which of the script's writes took effect. After a
 * client's timeout it is likely to send the script again. This keeps what it has to know until its next call.
 */
export class Cancelled {
  #untold: { job: Job; note: Promise<string | undefined>; sign: Sign | undefined }[] = [];

  constructor(private readonly putUp?: PutUp) {}

  get isEmpty(): boolean {
    return this.#untold.length === 0;
  }

  /** Cancels the job. It is on the list at once, since the next request can come before the script has ended. */
  async add(job: Job): Promise<void> {
    const sign = this.putUp?.({ kind: "cancelled", keys: job.name === "wait" ? [] : [keyOfCall(job.name, job.args)] });
    const entry = { job, note: noteOn(job), sign };
    if (this.#untold.push(entry) > LIMITS.waitingNotes) void this.#untold.shift()?.sign?.remove();
    if ((await entry.note) !== undefined) return;
    this.#untold = this.#untold.filter((other) => other !== entry);
    await sign?.remove();
  }

  /** Whether this call would repeat the writes of a script that the model has not been told of. */
  async isRepeatedBy(name: string, args: unknown): Promise<boolean> {
    if (name === "wait") return false;
    const notes = this.#untold.filter(({ job }) => job.isSameCall(name, args)).map(({ note }) => note);
    return (await Promise.all(notes)).some(Boolean);
  }

  async take(): Promise<string[]> {
    const told = this.#untold.splice(0);
    await Promise.all(told.map(({ sign }) => sign?.remove()));
    const notes = await Promise.all(told.map(({ note }) => note));
    return notes.filter((note) => note !== undefined);
  }
}

/** Nothing, if running the script again would repeat no write. Only otherwise does its end offer to resume it. */
async function noteOn(job: Job): Promise<string | undefined> {
  const { content = [] } = (await job.cancel()) ?? {};
  const end = content.findLast((block) => block.type === "text" && block.text.includes(`{"resume": "${job.id}"}`));
  if (end?.type !== "text") return undefined;
  return `Note: the client cancelled an earlier call of ${job.name}, so you got no result. It ended like this:\n${end.text}`;
}
