// One run from the playground, followed to its end as a model would follow it, whether or not anybody looks.
import { rowOf } from "../../../agent/member.ts";
import { clip } from "../../../catalog/schema/json-schema.ts";
import { isUnderWay, statusOf } from "../../../dialects/result.ts";
import { offerResume } from "../../../dialects/resume.ts";
import { textBlock } from "../../../dialects/text.ts";
import { messageOf } from "../../../errors.ts";
import { LIMITS } from "../../../limits.ts";
import type { Run } from "../../../runtime/run.ts";
import type { CallResult, Content, Conversation, ConversationEvent } from "../../../runtime/types.ts";
import type { PlaygroundRun } from "./schema.ts";

/** Each wait is recorded with the run, so it is long, and is cut short only when there is output to show. */
const WINDOW_MS = 10 * 60 * 1000;
const LOOK_MS = 1000;
const LATER_ROWS = 20;

type Facts = Omit<PlaygroundRun, "content" | "droppedResults" | "notes">;

export class Trial {
  readonly id: string;
  readonly user: string | undefined;
  /** Never rejects. */
  readonly ended: Promise<void>;
  /** The size of the results that it keeps. */
  chars = 0;
  /** An ended trial lets go of its cell, which holds the whole journal. */
  #state: { run: Run } | { facts: Facts };
  readonly #startedAt = performance.now();
  readonly #results: Content[][] = [];
  readonly #dropped = { results: 0, blocks: 0 };
  readonly #notes: string[] = [];

  constructor(conversation: Conversation, run: Run, first: Promise<CallResult>, changed: () => void) {
    this.id = run.id;
    this.user = run.context.owner.user;
    this.#state = { run };
    const hear = (event: ConversationEvent): void => {
      if (event.cellId !== this.id) return;
      if (event.type === "note") this.#note(event.text);
      changed();
    };
    conversation.on("event", hear);
    this.ended = this.#follow(conversation, run, first, changed)
      .catch((error) => this.#keep([textBlock(messageOf(error))]))
      .then(() => {
        conversation.off("event", hear);
        this.#state = { facts: { ...this.#factsOf(run), ...endOf(run) } };
        changed();
      });
  }

  view(): PlaygroundRun {
    const content = this.#results.flat().map((block, index) => {
      if (block.type === "text") return block;
      const url = `/api/playground/runs/${this.id}/media/${this.#dropped.blocks + index}`;
      return { type: block.type, mimeType: block.mimeType, url };
    });
    const facts = "run" in this.#state ? this.#factsOf(this.#state.run) : this.#state.facts;
    return { ...facts, notes: this.#notes, droppedResults: this.#dropped.results, content };
  }

  block(index: number): Content | undefined {
    return this.#results.flat()[index - this.#dropped.blocks];
  }

  async stop(): Promise<void> {
    if ("run" in this.#state) await this.#state.run.terminate();
    await this.ended;
  }

  async #follow(conversation: Conversation, run: Run, first: Promise<CallResult>, changed: () => void): Promise<void> {
    let result = await first;
    while (isUnderWay(result)) {
      // A header and the advice to wait are no news.
      if (result.content.length > 2) {
        this.#keep(result.content);
        changed();
      }
      const { outbox } = run.cell;
      const look = setInterval(() => outbox.count > outbox.taken && run.interrupt(), LOOK_MS).unref();
      const wait = { cell_id: this.id, yield_time_ms: WINDOW_MS };
      result = await conversation.call("wait", wait).finally(() => clearInterval(look));
    }
    this.#keep(result.content);
  }

  #keep(content: Content[]): void {
    this.#results.push(content);
    this.chars += charsOf(content);
    while (this.#results.length > (this.chars > LIMITS.playgroundResultChars ? 1 : LIMITS.playgroundResults)) {
      const oldest = this.#results.shift() as Content[];
      this.chars -= charsOf(oldest);
      this.#dropped.results++;
      this.#dropped.blocks += oldest.length;
    }
  }

  #note(text: string): void {
    if (this.#notes.push(clip(text, LIMITS.noteChars)) > LIMITS.waitingNotes) this.#notes.shift();
  }

  #factsOf({ calls, context }: Run): Facts {
    const later = calls.slice(LIMITS.resultRows).filter(({ status }) => status !== "done" && status !== "queued");
    const rows = [...calls.slice(0, LIMITS.resultRows), ...later.slice(0, LATER_ROWS)];
    const finished = calls.filter(({ status }) => status === "done");
    return {
      id: this.id,
      dialect: context.dialect.name,
      status: calls.some(({ status }) => status === "awaiting_approval") ? "awaiting_approval" : "running",
      durationMs: performance.now() - this.#startedAt,
      calls: rows.map((call) => rowOf(call.record())),
      callCount: calls.length,
      resultChars: finished.reduce((sum, call) => sum + (call.record().resultChars ?? 0), 0),
    };
  }
}

function endOf({ id, recorder, calls, resumed, context }: Run): Pick<Facts, "status" | "failedLine" | "resumeLine"> {
  const outcome = recorder?.record.journal.end?.outcome;
  if (outcome?.kind === "completed") return { status: "completed" };
  return {
    status: outcome ? statusOf(outcome) : "failed",
    failedLine: outcome?.kind === "threw" ? outcome.faults[0]?.line : undefined,
    resumeLine: offerResume(id, calls, resumed, context.dialect)[0]?.split("\n").at(-1),
  };
}

function charsOf(content: Content[]): number {
  return content.reduce((sum, block) => sum + (block.type === "text" ? block.text : block.data).length, 0);
}
