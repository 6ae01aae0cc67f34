// A cell in its conversation: it gives the cell its start, tools and deadline, and stores how it ends.
import { randomUUID } from "node:crypto";
import { type CatalogQuestion, Cell, type Ending, type World } from "../cells/cell.ts";
import { Deadline } from "../cells/deadline.ts";
import { type CellStart, Journal } from "../cells/journal.ts";
import { Outbox } from "../cells/outbox.ts";
import { recordedCalls } from "../cells/recorded-calls.ts";
import type { Submission } from "../dialects/dialect.ts";
import { hintFor } from "../dialects/hints.ts";
import { NOT_SHOWN } from "../dialects/models.ts";
import { type CellFacts, statusOf } from "../dialects/result.ts";
import type { ResumeFacts } from "../dialects/resume.ts";
import { messageOf } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import type { Outcome, Request } from "../sandbox/protocol.ts";
import { type CellRecord, NO_OUTPUTS } from "../storage/storage.ts";
import type { Usage } from "../usage.ts";
import { Call } from "./call.ts";
import type { Context } from "./context.ts";
import { help } from "./helpers.ts";
import { Lookup, lackOf, lateServersNote } from "./lookup.ts";
import { errorTypeOf } from "./monitor.ts";
import { NestedCalls } from "./nested.ts";
import { type ListedCall, pastCall, requeued } from "./past-call.ts";
import { FENCED, Recorder } from "./recorder.ts";
import { findResumable, loadChain } from "./resume/chain.ts";
import { refuseRepeat } from "./resume/repeat.ts";
import type { Work } from "./session.ts";
import { cellSpan, type ToolSpan } from "./spans.ts";
import type { CallResult, ToolCall } from "./types.ts";

const BY_A_PERSON = "Note: a person has terminated this cell. Do not run it again unless they ask for that.";

export class Run implements World, CellFacts, Work {
  readonly cell: Cell;
  /** For the model, with its next result. */
  readonly remarks: string[] = [];
  /** Absent until the script's start is known. */
  recorder: Recorder | undefined;
  /** Resolves once a rebuilt cell has gone through its past. */
  rebuilding: Promise<void> | undefined;
  #rebuilt: (() => void) | undefined;
  #deadline: Deadline | undefined;
  #lookup: Lookup | undefined;
  #nested: NestedCalls | undefined;
  #span: ToolSpan | undefined;
  readonly #startedAt = performance.now();
  #hasUnsent = false;
  #isEndedByHand = false;
  #committed: Promise<unknown> | undefined;

  /** `read` is how many of its outputs the model has had before a restart. */
  constructor(
    readonly context: Context,
    readonly id: string,
    readonly source: string,
    read = 0,
  ) {
    this.cell = new Cell(context.services.pool, context.dialect.cell, this, new Outbox(read));
    context.session.add(id, this);
    context.services.running.set(id, this);
  }

  /** Whether the script runs on when nobody observes it. */
  get background(): boolean {
    return this.context.dialect.script.background;
  }

  get calls(): readonly ListedCall[] {
    const journal = this.recorder?.record.journal;
    const all = this.#nested?.all ?? (journal ? recordedCalls(this.id, journal).map((call) => pastCall(call)) : []);
    return this.rebuilding && this.cell.isOpen ? all.map(requeued) : all;
  }

  /** How the call with that index stands, if it is open in this process. The journal hears only of its end. */
  openCall(index: number): (Pick<ToolCall, "tool" | "status" | "durationMs"> & ReturnType<Call["timing"]>) | undefined {
    const call = this.#nested?.all[index];
    if (!this.#nested || !(call instanceof Call) || !call.isOpen) return undefined;
    const { tool, status, durationMs } = call.record();
    return { tool, status, durationMs, ...call.timing(this.#nested.zero) };
  }

  get silent(): boolean {
    return this.cell.outbox.count === 0;
  }

  get pending(): number {
    return this.cell.pending;
  }

  get resumed(): ResumeFacts | undefined {
    return this.#nested?.gate?.facts;
  }

  /** Never rejects. */
  async start(submission: Submission, callId: string | undefined): Promise<void> {
    const { inputs, timeoutMs, resume } = submission;
    const { services, owner, project, dialect, audio, origin } = this.context;
    const { id, source } = this;
    if (this.cell.isOpen) this.#span = cellSpan(id, this.context, callId);
    const reason = `Error: the script timed out after ${timeoutMs} ms (timeout_ms).`;
    if (timeoutMs) this.#deadline = new Deadline(timeoutMs, () => this.cell.abort({ kind: "aborted", reason }));
    try {
      if (callId !== undefined) await refuseRepeat(this.context, callId, submission);
      const failed = resume && (await findResumable(this.context, resume.from));
      const earlier = failed?.journal.start;
      const seed = earlier?.script.seed ?? randomUUID();
      const startedAt = earlier && !resume?.fresh.includes("clock") ? earlier.script.startedAt : Date.now();
      const { locale, timeZone } = earlier?.script ?? services;
      const start: CellStart = {
        script: { source, rules: dialect.script, audio, seed, startedAt, locale, timeZone },
        inputs: inputs ?? earlier?.inputs,
        store: earlier?.store ?? (await services.storage.conversations.values(owner)),
        resume,
        selection: this.context.toolbox.selection,
      };
      await this.#begin({
        id,
        owner,
        project,
        dialect: dialect.name,
        origin,
        chain: failed?.chain ?? id,
        durable: services.durable && this.background,
        createdAt: Date.now(),
        journal: new Journal(start),
        callId,
        status: "open",
        collected: false,
        epoch: 0,
        read: 0,
        output: "",
        unread: NO_OUTPUTS,
        writes: undefined,
      });
    } catch (error) {
      const what = resume ? "could not be resumed, and nothing ran." : "could not start:";
      this.cell.abort({ kind: "aborted", reason: `Error: the script ${what} ${messageOf(error)}` });
    }
  }

  /** Goes on with the cell of a process that has ended. Never rejects. */
  async rebuild(record: CellRecord): Promise<void> {
    this.#span = cellSpan(this.id, this.context, record.callId, true);
    this.remarks.push(
      `Note: the cell was rebuilt after a restart. await loadOutput("${this.id}") gives all of its output.`,
    );
    this.rebuilding = new Promise((resolve) => {
      this.#rebuilt = resolve;
    });
    await this.#begin(record).catch((error) => {
      this.cell.abort({ kind: "aborted", reason: `Error: the script could not be rebuilt: ${messageOf(error)}` });
    });
  }

  output(): string {
    return this.cell.outbox.text();
  }

  interrupt(): void {
    if (this.background) this.cell.endObservation(true);
  }

  async stop(): Promise<void> {
    if (this.recorder) this.recorder.record.collected = true;
    const hadEnded = !this.cell.isOpen;
    this.cell.abort(
      this.background ? { kind: "terminated" } : { kind: "aborted", reason: "Error: the script was stopped." },
    );
    await this.#committed;
    if (hadEnded) await this.recorder?.save(true).catch(() => {});
  }

  /** For a person. Unlike `stop`, it leaves the result for the model to collect. Resolves once the end is stored. */
  async terminate(): Promise<void> {
    this.#isEndedByHand = true;
    this.cell.abort({ kind: "terminated" });
    await this.#committed;
  }

  async close(): Promise<void> {
    if (!this.recorder?.record.durable) return this.stop();
    this.cell.suspend();
    await Promise.all([this.#committed, this.#nested?.windDown()]);
    if (!this.#committed) this.#span?.end("suspended");
    await this.recorder.save(true).catch(() => {});
  }

  /** What models have used since the last result. */
  takeUsage(): Usage | undefined {
    const { recorder } = this;
    const usage = recorder?.record.journal.unreported;
    if (!usage) return undefined;
    recorder.record.journal.add({ kind: "reported" });
    recorder.saveSoon();
    this.context.session.needsFlush ||= recorder.record.durable;
    return usage;
  }

  /** A result with the outputs up to that count is going out. */
  markSent(count: number, withEnd: boolean): void {
    const read = this.cell.outbox.markSent(count);
    const record = this.recorder?.record;
    if (!record || !(withEnd || (record.durable && read > record.read))) return;
    record.read = read;
    record.collected ||= withEnd;
    this.recorder?.saveSoon();
    this.context.session.needsFlush ||= this.context.services.durable;
  }

  /** Keeps a result as it goes out. It is stored by a save that is due anyway. */
  recordResult({ status, content }: Pick<CallResult, "status" | "content">): void {
    const record = this.recorder?.record;
    if (!record) return;
    let room = LIMITS.recordedMediaChars - record.journal.tally.mediaChars;
    // These are copies, since the host may change what it gets.
    const blocks = content.map((block) => {
      if (block.type === "text") return { ...block };
      room -= block.data.length;
      return room < 0 ? { type: block.type, mimeType: block.mimeType } : { ...block };
    });
    record.journal.add({ kind: "result", at: Date.now(), status, content: blocks });
    if (record.collected) this.recorder?.saveSoon();
  }

  dispatch(requests: Request[]): void {
    const nested = this.#nested as NestedCalls;
    const { catalog } = this.#lookup as Lookup;
    for (const [index, request] of requests.entries()) {
      // A listener can stop the cell at any of its calls.
      if (!this.cell.isOpen) {
        nested.cancelAll(requests.slice(index));
        return;
      }
      if (request.kind === "call") nested.start(request);
      else nested.lane.add(async () => this.cell.deliver(await help(this.context, catalog, request)));
    }
  }

  idle(): void {
    this.#rebuilt?.();
    this.#nested?.gate?.release();
    if (this.recorder?.record.durable) this.recorder.saveSoon();
  }

  answer(question: CatalogQuestion): string | undefined {
    return this.#lookup?.answer(question);
  }

  note(text: string): void {
    const { session } = this.context;
    session.notes.add(this.id, text);
    session.emit(() => ({ type: "note", cellId: this.id, text }));
  }

  commit(ending: Ending): Promise<Outcome> {
    const { session, services } = this.context;
    if (this.#isEndedByHand && ending.outcome.kind === "terminated") this.remarks.push(BY_A_PERSON);
    this.#rebuilt?.();
    this.#deadline?.hold();
    this.#hasUnsent = ending.unsent.length > 0;
    if (!this.cell.outbox.hasImages && this.#nested?.all.some(hasGeneratedImages)) this.remarks.push(NOT_SHOWN);
    if (session.calls === 0) session.notes.drop(this.id);
    const committed = this.#store(ending).then((outcome) => {
      services.running.delete(this.id);
      this.#report(outcome);
      session.emit(() => ({ type: "cell_ended", cellId: this.id, status: statusOf(outcome) }));
      return outcome;
    });
    this.#committed = committed;
    return committed;
  }

  hint({ faults: [fault] }: Outcome & { kind: "threw" }): string | undefined {
    if (!fault) return undefined;
    const known = {
      dialect: this.context.dialect,
      catalog: this.#lookup?.catalog,
      hasUnsent: this.#hasUnsent,
      lastResult: this.#nested?.lastResult,
    };
    return this.#lookup?.explain(fault) ?? hintFor(fault.headline, known);
  }

  async #begin(record: CellRecord): Promise<void> {
    const { context, cell, source } = this;
    if (!cell.isOpen) return;
    const recorder = new Recorder(
      context.services,
      record,
      () => this.#fenced(),
      () => void this.terminate(),
    );
    this.recorder = recorder;
    let chain: Awaited<ReturnType<typeof loadChain>> | undefined;
    if (record.chain !== record.id) {
      // This makes it the one open cell of its chain.
      await recorder.save(true).catch((error) => {
        if (!recorder.isStored) this.recorder = undefined;
        throw error;
      });
      chain = await loadChain(context, record);
    }
    const catalog = await context.toolbox.serving((known) => lackOf(known, source));
    if (!cell.isOpen) return;
    this.remarks.push(...lateServersNote(catalog, source));
    this.#lookup = new Lookup(catalog, source, context.toolbox.policy);
    this.#nested = new NestedCalls(context, cell, recorder, catalog, this.#deadline, chain?.ledger, this.#span);
    cell.start(record.journal, chain?.clock);
  }

  #report(outcome: Outcome): void {
    const { id, context } = this;
    const [status, errorType] = [statusOf(outcome), errorTypeOf(outcome)];
    this.#span?.end(status, errorType);
    for (const monitor of context.services.monitors) {
      const [durationMs, calls] = [performance.now() - this.#startedAt, this.#nested?.all.length ?? 0];
      monitor.cellEnded?.({ id, context, status, errorType, durationMs, calls });
    }
  }

  #fenced(): void {
    this.cell.abort({ kind: "aborted", reason: `Error: ${FENCED}` });
  }

  /** The one commit point: the outcome and the stored values go into the same save. */
  async #store({ outcome, forced, writes, unsent }: Ending): Promise<Outcome> {
    const { recorder, cell, context } = this;
    const draining = this.#nested?.end(unsent, outcome.kind === "threw");
    if (draining) await draining;
    if (!recorder) return outcome;
    const { record } = recorder;
    const end = (final: Outcome, kept: typeof writes): Outcome => {
      record.journal.add({ kind: "end", outcome: final, forced: forced || final !== outcome, at: Date.now() });
      record.status = statusOf(final);
      record.writes = kept;
      return final;
    };
    end(outcome, writes);
    record.output = cell.outbox.text();
    if (record.durable) record.unread = cell.outbox.unsent;
    // Nothing depends on the journal of a script that has changed nothing and is not in the storage yet.
    if (!writes?.size && !recorder.isStored) {
      recorder.saveSoon();
      return outcome;
    }
    context.session.needsFlush = true;
    try {
      await recorder.save(true);
      return outcome;
    } catch (error) {
      if (!writes?.size) {
        this.remarks.push(`Note: the end of this cell is not saved yet. ${messageOf(error)}`);
        return outcome;
      }
      const reason = `Error: the script ran to its end, but the values that it stored were not saved. ${messageOf(error)}`;
      return end({ kind: "aborted", reason }, undefined);
    }
  }
}

function hasGeneratedImages({ tool, status }: ListedCall): boolean {
  return tool.identifier === "models.generateImages" && status === "done";
}
