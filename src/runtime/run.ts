// A cell in its conversation: it gives the cell its tools, store and deadline, and its observers their results.
import { randomUUID } from "node:crypto";
import type { CatalogTool } from "../catalog/entry.ts";
import { type CatalogQuestion, Cell, type Ending, type Observation, type World } from "../cells/cell.ts";
import { Deadline } from "../cells/deadline.ts";
import { newCellId } from "../cells/ids.ts";
import { Refusal, type Submission } from "../dialects/dialect.ts";
import { hintFor } from "../dialects/hints.ts";
import { type CellFacts, renderObservation, statusOf } from "../dialects/result.ts";
import type { Received } from "../dialects/shape.ts";
import { shown } from "../dialects/text.ts";
import { messageOf } from "../errors.ts";
import type { Helper, Outcome, Rejection, Request } from "../sandbox/protocol.ts";
import { Call, type Caller, type Settlement } from "./call.ts";
import type { Context } from "./context.ts";
import { describeNamespace, describeTool, nameArgument, searchTools } from "./discovery.ts";
import { Lane } from "./lane.ts";
import { Lookup, serves } from "./lookup.ts";
import type { Work } from "./session.ts";
import type { CallResult } from "./types.ts";

export interface Watch {
  windowMs: number | undefined;
  maxTokens: number;
  signal: AbortSignal | undefined;
  terminate?: boolean;
}

export class Run implements World, Caller, CellFacts, Work {
  readonly id = newCellId();
  readonly cell: Cell;
  readonly source: string;
  readonly calls: Call[] = [];
  readonly deadline: Deadline | undefined;
  /** Whether the script runs on when nobody observes it. */
  readonly #background: boolean;
  readonly #lane = new Lane();
  /** The script's id of each call that is open. */
  readonly #open = new Map<Call, number>();
  #lookup: Lookup | undefined;
  #lastResult: Received | undefined;
  #hasUnsent = false;
  #committed: Promise<unknown> | undefined;

  constructor(
    readonly context: Context,
    { source, timeoutMs, windowMs }: Submission,
  ) {
    this.source = source;
    this.#background = windowMs !== undefined;
    this.cell = new Cell(context.services.pool, context.dialect.cell, this);
    const reason = `Error: the script timed out after ${timeoutMs} ms (timeout_ms).`;
    if (timeoutMs) this.deadline = new Deadline(timeoutMs, () => this.cell.abort({ kind: "aborted", reason }));
  }

  get cellId(): string {
    return this.id;
  }

  get silent(): boolean {
    return this.cell.outbox.count === 0;
  }

  get pending(): number {
    return this.cell.pending;
  }

  /** Never rejects. */
  async start(inputs: string | undefined): Promise<void> {
    const { services, owner, dialect, audio } = this.context;
    const { source } = this;
    try {
      const store = await services.storage.values(owner);
      this.#lookup = new Lookup(await services.toolbox.settled((catalog) => serves(catalog, source)), source);
      const { locale, timeZone } = services;
      const script = {
        source,
        rules: dialect.script,
        audio,
        seed: randomUUID(),
        startedAt: Date.now(),
        locale,
        timeZone,
      };
      this.cell.start({ script, inputs, store });
    } catch (error) {
      this.cell.abort({ kind: "aborted", reason: `Error: the script could not start: ${messageOf(error)}` });
    }
  }

  async watch({ windowMs, maxTokens, signal, terminate }: Watch): Promise<CallResult> {
    const { cell, context } = this;
    const startedAt = performance.now();
    const observation = await (terminate ? cell.terminate() : this.#observe(windowMs, signal));
    if (observation.outcome) context.session.remove(this.id);
    const calls = this.calls.map((call) => call.record());
    const wallMs = performance.now() - startedAt;
    const view = { dialect: context.dialect, maxTokens, wallMs, save: context.services.files.save };
    const { status, content } = await renderObservation(observation, this, view);
    return { status, content, cellId: this.id, calls };
  }

  interrupt(): void {
    if (this.#background) this.cell.endObservation(true);
  }

  async stop(): Promise<void> {
    this.cell.abort(
      this.#background ? { kind: "terminated" } : { kind: "aborted", reason: "Error: the script was stopped." },
    );
    await this.#committed;
  }

  dispatch(requests: Request[]): void {
    for (const request of requests) {
      if (request.kind === "helper") {
        this.#lane.add(() => this.#help(request));
      } else {
        const call = this.#addCall(request);
        this.#lane.add(() => call.run());
      }
    }
  }

  settled(call: Call, settlement: Settlement): void {
    const id = this.#open.get(call) as number;
    this.#open.delete(call);
    if (settlement.ok) this.#lastResult = { tool: call.tool, json: settlement.json };
    if (!settlement.ok) this.#reject(id, settlement.rejection);
    else this.cell.deliver({ id, kind: call.tool.resultKind === "mcp" ? "mcp" : "value", text: settlement.json });
  }

  answer(question: CatalogQuestion): string | undefined {
    return this.#lookup?.answer(question);
  }

  note(text: string): void {
    this.context.session.emit(() => ({ type: "note", cellId: this.id, text }));
  }

  commit({ outcome, unsent, writes, journal }: Ending): Promise<void> {
    const { services, session, owner } = this.context;
    this.deadline?.hold();
    this.#lane.clear();
    this.#hasUnsent = unsent.length > 0;
    for (const request of unsent) if (request.kind === "call") this.#addCall(request);
    for (const call of this.#open.keys()) call.cancel();
    this.#open.clear();
    const saved = journal
      ? services.storage.commit(owner, { id: this.id, journal, output: this.cell.outbox.text() }, writes)
      : Promise.resolve();
    const ended = (status: ReturnType<typeof statusOf>): void =>
      session.emit(() => ({ type: "cell_ended", cellId: this.id, status }));
    this.#committed = saved.then(
      () => ended(statusOf(outcome)),
      () => ended("failed"),
    );
    return saved;
  }

  hint({ faults: [fault] }: Outcome & { kind: "threw" }): string | undefined {
    if (!fault) return undefined;
    const { dialect } = this.context;
    const known = { dialect, catalog: this.#lookup?.catalog, hasUnsent: this.#hasUnsent, lastResult: this.#lastResult };
    return this.#lookup?.explain(fault) ?? hintFor(fault.headline, known);
  }

  async #observe(windowMs: number | undefined, signal: AbortSignal | undefined): Promise<Observation> {
    const { cell } = this;
    if (signal?.aborted && this.#background) return { outputs: [], outcome: undefined };
    const observation = cell.observe();
    const window = windowMs === undefined ? undefined : setTimeout(() => cell.endObservation(true), windowMs);
    const abort = (): void => {
      if (this.#background) cell.endObservation(false);
      else cell.abort({ kind: "aborted", reason: "Error: the script was cancelled." });
    };
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    try {
      return await observation;
    } finally {
      clearTimeout(window);
      signal?.removeEventListener("abort", abort);
    }
  }

  #addCall({ id, tool, args }: Request & { kind: "call" }): Call {
    // The guest makes a function only for a name that this same catalog has found.
    const found = this.#lookup?.catalog.find(tool) as CatalogTool;
    const call = new Call(`${this.id}/${this.calls.length + 1}`, found, args, this);
    this.calls.push(call);
    this.#open.set(call, id);
    return call;
  }

  async #help({ id, helper, args }: Request & { kind: "helper" }): Promise<void> {
    try {
      const value = await this.#runHelper(helper, JSON.parse(args));
      this.cell.deliver({ id, kind: "value", text: JSON.stringify(value) });
    } catch (error) {
      this.#reject(id, { name: error instanceof Refusal ? "TypeError" : "Error", message: messageOf(error) });
    }
  }

  async #runHelper(helper: Helper, args: unknown[]): Promise<unknown> {
    const { services, session, owner } = this.context;
    const { catalog } = this.#lookup as Lookup;
    if (helper === "searchTools") return searchTools(catalog, services.rank, args);
    if (helper === "describeTool") return describeTool(catalog, args);
    if (helper === "describeNamespace") return describeNamespace(catalog, args);
    const id = nameArgument(helper, args[0]);
    const live = session.find(id);
    const output = live instanceof Run ? live.cell.outbox.text() : await services.storage.output(owner, id);
    if (output === undefined)
      throw new Error(`There is no output of a cell ${shown(id)} here, or it is no longer kept.`);
    return output;
  }

  #reject(id: number, rejection: Rejection): void {
    this.cell.deliver({ id, kind: "error", text: JSON.stringify(rejection) });
  }
}
