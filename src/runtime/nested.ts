// The tool calls of one cell: it starts each, writes how it stands in the journal, and gives the script its result.
import type { Catalog } from "../catalog/catalog.ts";
import { CatalogTool } from "../catalog/entry.ts";
import type { Cell } from "../cells/cell.ts";
import type { Deadline } from "../cells/deadline.ts";
import type { CallStatus } from "../cells/journal.ts";
import { nestedCallId, type RecordedCall, recordedCalls } from "../cells/recorded-calls.ts";
import type { Dialect } from "../dialects/dialect.ts";
import type { Received } from "../dialects/shape.ts";
import { LIMITS } from "../limits.ts";
import { type Input, isModelCall, type Request } from "../sandbox/protocol.ts";
import type { Excerpt } from "../storage/storage.ts";
import { Excerpts } from "./approvals/excerpt.ts";
import { Call, type Caller, IN_FLIGHT, type Settlement } from "./call.ts";
import type { Context } from "./context.ts";
import { Lane } from "./lane.ts";
import { ModelTool } from "./models.ts";
import { type ListedCall, pastCall } from "./past-call.ts";
import type { Recorder } from "./recorder.ts";
import { Gate, type GateHost } from "./resume/gate.ts";
import type { Ledger } from "./resume/ledger.ts";
import type { ToolSpan } from "./spans.ts";

type CallRequest = Request & { kind: "call" };

export class NestedCalls implements Caller, GateHost {
  readonly all: ListedCall[] = [];
  readonly lane = new Lane();
  #modelLane: Lane | undefined;
  readonly gate: Gate | undefined;
  lastResult: Received | undefined;
  isHandingOver = false;
  /** The cell's start, by `performance.now()`. */
  readonly zero: number;
  /** The script's id of each call that is open, and of each write whose result may yet come late. */
  readonly #requests = new Map<Call, number>();
  /** By the script's id: the calls of a rebuilt cell that it had no result of, each with its place in `all`. */
  #unanswered: Map<number, { call: RecordedCall; index: number }> | undefined;
  #excerpts: Excerpts | undefined;
  #writesEnded: (() => void) | undefined;

  constructor(
    readonly context: Context,
    private readonly cell: Cell,
    private readonly recorder: Recorder,
    private readonly catalog: Catalog,
    readonly deadline: Deadline | undefined,
    ledger: Ledger | undefined,
    readonly span: ToolSpan | undefined,
  ) {
    const { id, journal, createdAt } = recorder.record;
    this.zero = performance.now() - (Date.now() - createdAt);
    if (ledger && journal.start.resume) this.gate = new Gate(ledger, journal.start.resume, this);
    for (const [index, call] of (journal.entries.length > 0 ? recordedCalls(id, journal) : []).entries()) {
      const identifier = catalog.find(call.tool)?.identifier ?? call.tool;
      this.all.push(pastCall(call, identifier));
      if (call.delivered || wasSent(call)) this.gate?.readmit(call, identifier);
      if (call.delivered) continue;
      this.#unanswered ??= new Map();
      this.#unanswered.set(call.request, { call, index });
    }
  }

  get cellId(): string {
    return this.recorder.record.id;
  }

  get durable(): boolean {
    return this.recorder.outlivesProcess;
  }

  get dialect(): Dialect {
    return this.context.dialect;
  }

  get awaitedServers(): string[] {
    return [...new Set([...this.#requests.keys()].flatMap(({ awaitedServer }) => awaitedServer ?? []))];
  }

  start(request: CallRequest): void {
    const before = this.#unanswered?.get(request.id)?.call;
    const call = this.#add(request);
    if (before && wasSent(before)) {
      Object.assign(call, { key: before.key, sentArgs: before.sentArgs });
      if (before.result) call.settle(settlementOf(before.result), before.status === "failed");
      else this.#giveUp(call);
    } else if (call.tool.exposure === "hidden") {
      call.fail("tool_failed", `${request.tool} is no longer available since the restart. It was not called.`);
    } else if (this.gate && this.#mayReuse(call.tool)) {
      this.gate.admit(call);
    } else {
      this.send(call);
    }
  }

  send(call: Call): void {
    if (call.tool instanceof ModelTool) {
      this.#modelLane ??= new Lane(LIMITS.concurrentModelCalls);
      this.#modelLane.add(() => call.run());
    } else {
      this.lane.add(() => call.run());
    }
  }

  reuse(call: Call, earlier: RecordedCall): void {
    call.reused = true;
    call.settle(settlementOf(earlier.result as Input), false);
  }

  waitingFor(): number | undefined {
    return this.cell.isWaiting ? this.cell.pending : undefined;
  }

  quote({ place, tool }: Call): Excerpt | undefined {
    this.#excerpts ??= new Excerpts(this.recorder.record.journal);
    return place && this.#excerpts.at(place, tool.identifier);
  }

  intend(call: Call): Promise<void> {
    this.#note(call, "running");
    return this.recorder.saveIntent();
  }

  ended(call: Call, settlement: Settlement | undefined): void {
    this.#note(call, call.status);
    if (settlement) this.late(call, settlement);
    else if (call.status !== "unknown" || !call.isWrite) this.#requests.delete(call);
    if (this.#writesEnded && !this.#hasWritesInFlight()) this.#writesEnded();
  }

  late(call: Call, settlement: Settlement): void {
    const id = this.#requests.get(call) as number;
    this.#requests.delete(call);
    const { resultKind, source } = call.tool;
    const input: Input = settlement.ok
      ? { id, kind: source.runsInCell ? "script" : resultKind === "mcp" ? "mcp" : "value", text: settlement.json }
      : { id, kind: "error", text: JSON.stringify(settlement.rejection) };
    if (settlement.ok && !source.runsInCell) this.lastResult = { tool: call.tool, json: settlement.json };
    if (this.cell.isOpen) this.cell.deliver(input);
    else this.recorder.record.journal.add({ kind: "late", input });
    // Until this is stored, a crash makes a finished write one whose outcome is unknown.
    if (call.isWrite) this.recorder.saveNow();
  }

  /** `unsent` are the requests of the script's last turn. */
  cancelAll(unsent: readonly Request[]): void {
    this.#cancel(unsent, () => false);
  }

  /** A script mostly throws with writes in flight because one of several has failed. The others are worth waiting for. */
  end(unsent: readonly Request[], threw: boolean): Promise<void> | undefined {
    return this.#cancel(unsent, (call) => threw && call.tool.source.isRemote === true);
  }

  /** Before another process takes the cell over. */
  windDown(drainMs: number): Promise<void> | undefined {
    this.isHandingOver = true;
    return this.#cancel([], () => true, drainMs);
  }

  /** Sends nothing more. The writes in flight that it `spares` get some time to end, so that their outcome is known. */
  #cancel(
    unsent: readonly Request[],
    spares: (call: Call) => boolean,
    drainMs: number = LIMITS.drainMs,
  ): Promise<void> | undefined {
    this.lane.clear();
    this.#modelLane?.clear();
    this.gate?.close();
    for (const request of unsent) if (request.kind === "call" && !this.#unanswered?.has(request.id)) this.#add(request);
    for (const call of [...this.#requests.keys()]) if (!(isWriteInFlight(call) && spares(call))) call.cancel();
    if (!this.#hasWritesInFlight()) return undefined;
    return new Promise((resolve) => {
      const timer = setTimeout(() => this.cancelAll([]), drainMs);
      const before = this.#writesEnded;
      this.#writesEnded = () => {
        clearTimeout(timer);
        before?.();
        resolve();
      };
    });
  }

  /** For a write that was in flight when its process ended. A script expects a model's failure as a value. */
  #giveUp(call: Call): void {
    const why = `The call of ${call.tool.name} ${IN_FLIGHT}`;
    if (call.tool instanceof ModelTool) {
      Object.assign(call, { error: why, unseen: "isError" });
      call.settle({ ok: true, json: JSON.stringify(call.tool.aborted(call.sentArgs, why)) }, true);
    } else {
      call.fail("outcome_unknown", why);
    }
  }

  #find(name: string): CatalogTool | undefined {
    if (!isModelCall(name)) return this.catalog.find(name);
    const { journal } = this.recorder.record;
    const { models, monitors } = this.context.services;
    return new ModelTool(name, models, ({ provider, stopReason, usage }) => {
      if (usage) journal.add({ kind: "spent", usage });
      const outcome = stopReason === "stop" ? "done" : stopReason === "error" ? "failed" : "cancelled";
      for (const monitor of monitors) monitor.modelAnswered?.({ provider, outcome, usage });
    });
  }

  /** A saved script is loaded anew, since the fix may be in its file. */
  #mayReuse(tool: CatalogTool): boolean {
    return !tool.source.runsInCell && this.context.toolbox.policy.ruleFor(tool).action !== "deny";
  }

  #hasWritesInFlight(): boolean {
    for (const call of this.#requests.keys()) if (isWriteInFlight(call)) return true;
    return false;
  }

  #add({ id, tool: name, args, place }: CallRequest): Call {
    const before = this.#unanswered?.get(id);
    const index = before?.index ?? this.all.length;
    // The guest makes a function only for a name that the catalog has, but that may have been another process's catalog.
    const found = this.#find(before?.call.tool ?? name);
    const tool = found?.scriptable ? found : missingTool(before?.call.tool ?? name, before?.call.result);
    const call = new Call(nestedCallId(this.cellId, index), tool, args, this, place);
    this.all[index] = call;
    this.#requests.set(call, id);
    return call;
  }

  #note(call: Call, status: CallStatus): void {
    const { startMs, waitMs, approvalMs } = call.timing(this.zero);
    const shownChars = call.shownChars ?? call.error?.length;
    this.recorder.record.journal.add({
      kind: "status",
      id: this.#requests.get(call) as number,
      status,
      tool: call.tool.name,
      write: call.isWrite,
      at: Date.now(),
      durationMs: call.durationMs,
      error: call.error,
      args: call.sentArgs === call.args ? undefined : call.sentArgs,
      key: call.key === call.id ? undefined : call.key,
      reused: call.reused || undefined,
      startMs,
      waitMs,
      approvalMs,
      chars: shownChars === undefined ? undefined : call.args.length + shownChars,
    });
  }
}

function isWriteInFlight(call: Call): boolean {
  return call.isInFlight && call.isWrite;
}

/** A write that went out, or may have. One that was cancelled after its intent was recorded never did. */
function wasSent({ intended, status }: RecordedCall): boolean {
  return intended && status !== "cancelled";
}

function settlementOf({ kind, text }: Input): Settlement {
  return kind === "error" ? { ok: false, rejection: JSON.parse(text as string) } : { ok: true, json: text };
}

/** Stands in for a tool in the record of its call. It is never run. */
function missingTool(name: string, result: Input | undefined): CatalogTool {
  const resultKind = result?.kind === "mcp" ? "mcp" : "json";
  return new CatalogTool({ name, exposure: "hidden", resultKind, execute: () => {} }, name, name);
}
