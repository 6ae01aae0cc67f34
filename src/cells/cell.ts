// One script, from its start to the collection of its result.
//
//   starting -> running <-> waiting        Any of the three can go to committing, and only `#end` does that.
//   committing -> ended                    Observers learn the outcome only once the commit has been made.
import { messageOf } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import type { Pool } from "../pool/pool.ts";
import { Seat, type Tenant } from "../pool/seat.ts";
import type { Effect, Input, Outcome, Output, Question, Request, Turn, TurnEnd } from "../sandbox/protocol.ts";
import { type CellStart, type Entry, Journal } from "./journal.ts";
import { Outbox } from "./outbox.ts";
import { StagedStore, type Writes } from "./store.ts";

/** The points on which the dialects' cells differ. */
export interface CellRules {
  /** Whether a script that waits when nothing is pending fails, or runs until it is terminated. */
  stallFails: boolean;
  /** Whether the stored values of a script that throws are committed. */
  keepsStoreOnThrow: boolean;
}

export type CatalogQuestion = Extract<Question, { topic: "tool" | "toolNames" | "toolDoc" }>;

export interface Ending {
  outcome: Outcome;
  /** Requests of the script's last turn. They were never dispatched. */
  unsent: Request[];
  writes: Writes | undefined;
  /** Absent if the script never started. */
  journal: Journal | undefined;
}

/** All that is outside the cell. */
export interface World {
  /** Each request is answered by one `deliver`. */
  dispatch(requests: Request[]): void;
  answer(question: CatalogQuestion): string | undefined;
  note(text: string): void;
  /** Called once. It cancels what is pending, and stores the outcome with the writes. */
  commit(ending: Ending): Promise<void>;
}

/** The outcome is absent while the script runs on. */
export interface Observation {
  outputs: Output[];
  outcome: Outcome | undefined;
}

interface Started {
  seat: Seat;
  journal: Journal;
  store: StagedStore;
}

type CellState =
  | { kind: "starting" }
  | ({ kind: "running" | "waiting" } & Started)
  | { kind: "committing" }
  | { kind: "ended"; outcome: Outcome };

type Observer = (observation: Observation) => void;

const STALLED =
  "Error: the script awaits a promise that nothing can settle. No tool call is pending, and there are no timers.";

export class Cell implements Tenant {
  readonly outbox = new Outbox();
  /** Requests and timers that the script has made and that have had no answer. */
  pending = 0;
  #state: CellState = { kind: "starting" };
  #turns = 0;
  #requestCount = 0;
  /** Requests go out when their turn ends. So a script that ends without awaiting them has sent nothing. */
  #requests: Request[] = [];
  #inbox: Input[] = [];
  #timers: Map<number, NodeJS.Timeout> | undefined;
  #observer: Observer | undefined;
  #terminator: Observer | undefined;

  constructor(
    private readonly pool: Pool,
    private readonly rules: CellRules,
    private readonly world: World,
  ) {}

  get isOpen(): boolean {
    return this.#state.kind !== "committing" && this.#state.kind !== "ended";
  }

  get isObserved(): boolean {
    return this.#observer !== undefined || this.isTerminating;
  }

  get isTerminating(): boolean {
    return this.#terminator !== undefined;
  }

  start(start: CellStart): void {
    if (this.#state.kind !== "starting") return;
    const seat = new Seat(this);
    this.#state = { kind: "running", seat, journal: new Journal(start), store: new StagedStore(start.store) };
    this.pool.wake(seat);
  }

  deliver(input: Input): void {
    this.#record({ kind: "input", input });
    const state = this.#state;
    if (state.kind !== "running" && state.kind !== "waiting") return;
    this.pending--;
    this.#inbox.push(input);
    if (state.kind === "running") return;
    state.kind = "running";
    this.pool.wake(state.seat);
  }

  /** Ends the script from outside, unless it turns out to have ended by itself. */
  abort(outcome: Extract<Outcome, { kind: "aborted" | "terminated" }>): void {
    this.#catchUp();
    this.#end(outcome, true);
  }

  /** Resolves at the end, at a yield, or at `endObservation`. The cell must not be observed already. */
  observe(): Promise<Observation> {
    return new Promise((resolve) => {
      this.#observer = resolve;
      this.#announce();
    });
  }

  /** Lets the observer go with the output so far, or, with `consume` off, with nothing. */
  endObservation(consume: boolean): void {
    if (consume) this.#catchUp();
    // The outcome of a cell that is committing is a moment away, and worth more than "running".
    if (!consume || this.isOpen) this.#dismiss(consume);
  }

  /** The terminator gets the unread output, ahead of an observer. */
  terminate(): Promise<Observation> {
    return new Promise((resolve) => {
      this.#terminator = resolve;
      this.abort({ kind: "terminated" });
      this.#announce();
    });
  }

  nextTurn(): Turn {
    if (this.#turns++ === 0) return { kind: "start", script: (this.#state as Started).journal.start.script };
    const inputs = this.#inbox;
    this.#inbox = [];
    return { kind: "resume", inputs };
  }

  effect(effect: Effect): void {
    switch (effect.kind) {
      case "tick":
      case "answer":
        this.#record(effect);
        break;
      case "call":
      case "helper":
        this.#request(effect);
        break;
      case "timer":
        this.#setTimer(effect.id, effect.delayMs);
        break;
      case "clearTimer":
        clearTimeout(this.#timers?.get(effect.id));
        if (this.#timers?.delete(effect.id)) this.pending--;
        break;
      case "yield":
        if (!this.isTerminating) this.#dismiss(true);
        break;
      case "note":
        this.world.note(effect.text);
        break;
      default:
        this.outbox.add(effect);
    }
  }

  answer(question: Question): string | undefined {
    const { journal, store } = this.#state as Started;
    return answerFromStart(question, journal.start, store, (asked) => {
      let text: string | undefined;
      if (asked.topic === "mediaRoom") text = this.outbox.refuseMedia(asked.bytes);
      else if (asked.topic !== "native") text = this.world.answer(asked);
      this.#record({ kind: "answer", text });
      return text;
    });
  }

  turnEnded(end: TurnEnd): void {
    if (end.kind === "ended") {
      this.#end(end.outcome, end.outcome.kind === "aborted");
      return;
    }
    const state = this.#state as CellState & Started;
    if (this.#inbox.length > 0) this.pool.wake(state.seat);
    else if (this.pending === 0 && this.rules.stallFails) this.#end({ kind: "aborted", reason: STALLED }, true);
    else state.kind = "waiting";
    if (this.#requests.length === 0) return;
    const requests = this.#requests;
    this.#requests = [];
    this.world.dispatch(requests);
  }

  #request(request: Request): void {
    if (!this.#count()) return;
    this.#requests.push(request);
    this.#record(request);
  }

  #setTimer(id: number, delayMs: number): void {
    if (!this.#count()) return;
    this.#timers ??= new Map();
    const fire = (): void => {
      this.#timers?.delete(id);
      this.deliver({ id, kind: "timer" });
    };
    this.#timers.set(id, setTimeout(fire, delayMs));
  }

  #count(): boolean {
    this.pending++;
    if (++this.#requestCount <= LIMITS.callsPerCell) return true;
    const reason = `RangeError: the script went past the limit of ${LIMITS.callsPerCell} calls and timers.`;
    this.#end({ kind: "aborted", reason }, true);
    return false;
  }

  #record(entry: Entry): void {
    if (!("journal" in this.#state)) return;
    const { journal } = this.#state;
    journal.add(entry);
    if (journal.chars <= LIMITS.journalChars) return;
    const reason = `RangeError: the script went past the limit of ${LIMITS.journalChars} characters of arguments and results. Split the work over several scripts.`;
    this.#end({ kind: "aborted", reason }, true);
  }

  #catchUp(): void {
    if ("seat" in this.#state) this.pool.drain(this.#state.seat);
  }

  #end(outcome: Outcome, forced: boolean): void {
    if (!this.isOpen) return;
    const started = "seat" in this.#state ? this.#state : undefined;
    this.#state = { kind: "committing" };
    if (started) this.pool.release(started.seat);
    for (const timer of this.#timers?.values() ?? []) clearTimeout(timer);
    started?.journal.add({ kind: "end", outcome, outputs: this.outbox.count, forced });
    const keepsStore = outcome.kind === "completed" || (outcome.kind === "threw" && this.rules.keepsStoreOnThrow);
    const writes = keepsStore ? started?.store.writes : undefined;
    const unsent = this.#requests;
    this.#requests = [];
    this.#inbox = [];
    const conclude = (final: Outcome): void => {
      this.#state = { kind: "ended", outcome: final };
      this.#announce();
    };
    this.world.commit({ outcome, unsent, writes, journal: started?.journal }).then(
      () => conclude(outcome),
      (error) => conclude({ kind: "aborted", reason: `Error: the script's result was not saved: ${messageOf(error)}` }),
    );
  }

  #announce(): void {
    if (this.#state.kind !== "ended") return;
    const { outcome } = this.#state;
    for (const observer of [this.#terminator, this.#observer]) observer?.({ outputs: this.outbox.take(), outcome });
    this.#observer = undefined;
    this.#terminator = undefined;
  }

  #dismiss(consume: boolean): void {
    const observer = this.#observer;
    this.#observer = undefined;
    observer?.({ outputs: consume ? this.outbox.take() : [], outcome: undefined });
  }
}

/** Answers what follows from a cell's start alone, and so needs no place in its journal. `other` gets the rest. */
export function answerFromStart(
  question: Question,
  start: CellStart,
  store: StagedStore,
  other: (question: Exclude<Question, { topic: "inputs" | "load" | "store" }>) => string | undefined,
): string | undefined {
  if (question.topic === "inputs") return start.inputs;
  if (question.topic === "load") return store.load(question.key);
  return question.topic === "store" ? store.store(question.key, question.value) : other(question);
}
