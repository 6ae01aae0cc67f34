// Decides which script runs where. A thread runs one script at a time. A waiting script stays in its thread's VM until
// the thread is needed, and is then parked. So the only script that a kill can hurt is the one that it is meant for.
import { availableParallelism } from "node:os";
import { messageOf } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import type { ScriptRules, TurnEnd } from "../sandbox/protocol.ts";
import type { Parked } from "../sandbox/sandbox.ts";
import type { Report } from "./messages.ts";
import { Poller } from "./poller.ts";
import type { Seat } from "./seat.ts";
import { HEAVY_HEAP_BYTES, threadsToAdd } from "./sizing.ts";
import { Thread, type ThreadEvents } from "./thread.ts";
import { Turns } from "./turns.ts";

const SPIN_MS = availableParallelism() > 1 ? 0.5 : 0;
/** While others queue, a script whose calls return at once keeps its thread for this long. */
const SLICE_MS = 10;
// A thread that compiles ahead counts as free, so it gets no script that could take long: no large one, and none that may
// have a regular expression for which case or Unicode tables are built.
const PREPARED_CHARS = 4096;
const COSTLY_FLAGS = /\/[dgmsy]*[iuv]/;
const WATCH_MS = 20;
const RETRY_BOOT_MS = 1000;
const RETIRE_MS = 5000;
const KEPT_THREADS = 2;

/** Kept for the life of the process, so that a later thread starts on code that V8 has already optimised. */
let engine: WebAssembly.Module | undefined;

export class Pool {
  /** Settles when the first thread has booted. */
  readonly ready: Promise<void>;
  readonly #threads = new Set<Thread>();
  readonly #exits = new Set<Promise<unknown>>();
  /** Seats that want a turn and have no thread. Those that are gone meanwhile are skipped. */
  readonly #queue = new Turns();
  readonly #poller = new Poller(
    { poll: () => this.#poll(), hasUnread: () => this.#some((thread) => thread.hasUnread) },
    SPIN_MS > 0,
  );
  readonly #events: ThreadEvents = {
    wake: this.#poller.wake,
    report: (thread, report) => this.#report(thread, report),
    died: (thread, reason) => this.#died(thread, reason),
  };
  #firstBoot!: { resolve(): void; reject(error: Error): void };
  #imageHash: string | undefined;
  #round = 0;
  #bootAfter = 0;
  #closed = false;
  /** Runs only while there is work, and is what keeps the process alive for it. */
  #watchdog: NodeJS.Timeout | undefined;
  #retirement: NodeJS.Timeout | undefined;

  constructor() {
    this.ready = new Promise((resolve, reject) => {
      this.#firstBoot = { resolve, reject };
    });
    this.#spawn();
  }

  get threads(): number {
    return this.#threads.size;
  }

  /** A script is on its way. A thread takes as long to wake as the host does to read the call. */
  rouse(): void {
    if (SPIN_MS > 0) this.#free()?.rouse();
  }

  /** Has the thread that is next compile a script, while the host gets its cell ready. */
  prepare(source: string, rules: ScriptRules): void {
    if (SPIN_MS === 0 || source.length > PREPARED_CHARS || COSTLY_FLAGS.test(source)) return;
    const thread = this.#free();
    if (thread && !thread.isPrepared) thread.prepare(source, rules);
  }

  /** Asks for a turn. The seat must not have one under way, or have asked already. */
  wake(seat: Seat): void {
    const { place } = seat;
    if (place.kind === "resident") {
      const { thread } = place;
      const overdue = this.#queue.size > 0 && performance.now() - thread.occupiedAt > SLICE_MS;
      if (overdue && this.#isLight(thread)) this.#evict(thread, true);
      else this.#run(thread, seat, undefined);
    } else if (place.kind === "parking") {
      place.wanted = true;
    } else {
      const thread = this.#queue.size === 0 && this.#free();
      if (thread) this.#seat(thread, seat);
      else this.#queue.push(seat);
    }
    this.#schedule();
  }

  /** Hands the tenant all that its script has done so far. */
  drain({ place }: Seat): void {
    if (place.kind === "resident") place.thread.drain();
  }

  /** Ends the seat's script, wherever it is. The tenant hears nothing more. */
  release(seat: Seat): void {
    const { place } = seat;
    seat.place = { kind: "gone" };
    if (place.kind !== "resident") return;
    if (place.thread.state.kind === "running") place.thread.interrupt();
    else place.thread.vacate("drop");
    this.#schedule();
  }

  /** Release every seat first. */
  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#watchdog);
    clearTimeout(this.#retirement);
    for (const thread of this.#threads) this.#kill(thread);
    await Promise.all(this.#exits);
  }

  #schedule(): void {
    while (this.#queue.size > 0) {
      const thread = this.#available();
      if (!thread) break;
      this.#seat(thread, this.#queue.shift() as Seat);
    }
    if (this.#queue.size > 0) this.#expect();
  }

  #seat(thread: Thread, seat: Seat): void {
    const { place } = seat;
    if (place.kind === "gone") return;
    this.#evict(thread, false);
    seat.place = { kind: "resident", thread };
    thread.occupiedAt = performance.now();
    this.#run(thread, seat, place.kind === "parked" ? place.parked : undefined);
  }

  #free(): Thread | undefined {
    for (const thread of this.#threads) if (thread.state.kind === "free") return thread;
    return undefined;
  }

  /** A free thread, or else the cheapest to empty. A script gets one round for results that come at once. */
  #available(): Thread | undefined {
    let best: { thread: Thread; heapBytes: number } | undefined;
    for (const thread of this.#threads) {
      const { state } = thread;
      if (state.kind === "free") return thread;
      if (state.kind !== "holding" || state.round === this.#round || !this.#isLight(thread)) continue;
      if (!best || state.heapBytes < best.heapBytes) best = { thread, heapBytes: state.heapBytes };
    }
    return best?.thread;
  }

  #isLight({ state }: Thread): boolean {
    return state.kind === "holding" && (state.heapBytes <= HEAVY_HEAP_BYTES || this.#threads.size >= LIMITS.workers);
  }

  #evict(thread: Thread, wanted: boolean): void {
    if (thread.state.kind !== "holding") return;
    thread.parking = thread.state.seat;
    thread.parking.place = { kind: "parking", wanted };
    thread.vacate("park");
  }

  #run(thread: Thread, seat: Seat, parked: Parked | undefined): void {
    thread.state = { kind: "running", seat, since: performance.now() };
    thread.run(seat.tenant.nextTurn(), parked);
    this.#expect();
  }

  #expect(): void {
    if (this.#closed) return;
    this.#poller.wake();
    this.#watchdog ??= setInterval(() => this.#watch(), WATCH_MS);
  }

  #poll(): "soon" | "maybe" | "idle" {
    this.#round++;
    if (this.#queue.size > 0 && this.#available()) this.#schedule();
    for (const thread of this.#threads) thread.drain();
    if (this.#queue.size > 0 && this.#some((thread) => this.#isLight(thread))) return "soon";
    return this.#some(({ state }) => state.kind === "running") ? "maybe" : "idle";
  }

  #report(thread: Thread, report: Report): void {
    const { state } = thread;
    const tenant = state.kind === "running" ? state.seat.tenant : undefined;
    if (state.kind === "dead") return;
    switch (report.kind) {
      case "booted":
        engine ??= report.engine;
        this.#booted(thread, report.imageHash);
        break;
      case "question":
        thread.reply(tenant?.answer(report.question));
        this.#poller.wake();
        break;
      case "parked":
        this.#parked(thread, report.parked);
        break;
      case "turnEnd":
        thread.bloated ||= report.oversized;
        this.#turnEnded(thread, report.end);
        break;
      default:
        tenant?.effect(report);
    }
  }

  #booted(thread: Thread, imageHash: string): void {
    this.#imageHash ??= imageHash;
    if (imageHash !== this.#imageHash) {
      this.#died(thread, "Toolcell's files have changed since the process started");
      return;
    }
    thread.state = { kind: "free" };
    thread.occupiedAt = performance.now();
    this.#firstBoot.resolve();
    this.#schedule();
  }

  #parked(thread: Thread, parked: Parked): void {
    const seat = thread.parking;
    thread.parking = undefined;
    if (seat?.place.kind !== "parking") return;
    const { wanted } = seat.place;
    seat.place = { kind: "parked", parked };
    if (wanted) this.wake(seat);
  }

  #turnEnded(thread: Thread, end: TurnEnd): void {
    const seat = thread.state.kind === "running" ? thread.state.seat : undefined;
    if (end.kind === "ended") {
      thread.state = { kind: "free" };
      if (seat) seat.place = { kind: "gone" };
    } else if (seat) {
      thread.state = { kind: "holding", seat, heapBytes: end.heapBytes, round: this.#round };
    } else {
      thread.vacate("drop");
    }
    if (thread.bloated) this.#retireLater();
    this.#schedule();
    seat?.tenant.turnEnded(end);
  }

  #watch(): void {
    for (const thread of this.#threads) thread.drain();
    const now = performance.now();
    for (const thread of this.#threads) {
      // Some built-ins never look at the request to stop.
      if (thread.state.kind === "stopping" && now - thread.state.since >= LIMITS.interruptMs) this.#kill(thread);
    }
    const states = [...this.#threads].map(({ state }) => state);
    if (now >= this.#bootAfter) for (let n = threadsToAdd(states, this.#queue.size, now); n > 0; n--) this.#spawn();
    const running = states.filter((state) => state.kind === "running");
    if (this.#queue.size > 0 && running.length >= LIMITS.workers) {
      const longest = running.reduce((a, b) => (b.since < a.since ? b : a));
      if (now - longest.since > LIMITS.busyMs) this.#fail(longest.seat, CROWDED_OUT);
    }
    const busy = ({ state, parking }: Thread): boolean => !!parking || !["free", "holding"].includes(state.kind);
    if (this.#queue.size > 0 || this.#some(busy)) return;
    clearInterval(this.#watchdog);
    this.#watchdog = undefined;
  }

  #spawn(): void {
    if (this.#closed) return;
    try {
      this.#threads.add(new Thread({ hostAsleep: this.#poller.asleep, spinMs: SPIN_MS, engine }, this.#events));
      this.#expect();
      if (this.#threads.size > KEPT_THREADS) this.#retireLater();
    } catch (error) {
      this.#bootFailed(messageOf(error));
    }
  }

  #bootFailed(reason: string): void {
    this.#bootAfter = performance.now() + RETRY_BOOT_MS;
    this.#firstBoot.reject(new Error(`The sandbox could not start: ${reason}`));
    if (this.#threads.size > 0) return;
    for (let seat = this.#queue.shift(); seat; seat = this.#queue.shift()) {
      this.#fail(seat, `InternalError: the sandbox could not start (${reason}).`);
    }
  }

  #died(thread: Thread, reason: string): void {
    thread.drain();
    const { state, parking } = thread;
    if (state.kind === "dead") return;
    this.#kill(thread);
    if (state.kind === "booting") this.#bootFailed(reason);
    for (const seat of ["seat" in state ? state.seat : undefined, parking]) {
      if (seat) this.#fail(seat, `InternalError: the script's thread died (${reason}).`);
    }
    this.#expect();
  }

  #kill(thread: Thread): void {
    this.#threads.delete(thread);
    const exit: Promise<unknown> = thread.kill().then(() => this.#exits.delete(exit));
    this.#exits.add(exit);
  }

  #fail(seat: Seat, reason: string): void {
    const { place } = seat;
    if (place.kind === "gone") return;
    if (place.kind === "resident" && place.thread.state.kind === "dead") seat.place = { kind: "gone" };
    this.release(seat);
    seat.tenant.turnEnded({ kind: "ended", outcome: { kind: "aborted", reason } });
  }

  /** Ends the threads that a burst has left idle, and those that hold memory of no use. */
  #retireLater(): void {
    this.#retirement ??= setTimeout(() => {
      this.#retirement = undefined;
      for (const thread of [...this.#threads].reverse()) {
        const surplus = thread.bloated || this.#threads.size > KEPT_THREADS;
        if (!surplus || performance.now() - thread.occupiedAt < RETIRE_MS) continue;
        if (thread.state.kind === "free" && !thread.parking) this.#kill(thread);
        else if (this.#isLight(thread)) this.#evict(thread, false);
      }
      if (this.#threads.size === 0) this.#spawn();
      if (this.#threads.size > KEPT_THREADS || this.#some(({ bloated }) => bloated)) this.#retireLater();
    }, RETIRE_MS).unref();
  }

  #some(test: (thread: Thread) => boolean): boolean {
    for (const thread of this.#threads) if (test(thread)) return true;
    return false;
  }
}

const CROWDED_OUT =
  `InternalError: the script computed for more than ${LIMITS.busyMs / 1000} s without waiting, while all ` +
  `${LIMITS.workers} threads were busy and other scripts were queued. Do less at once, or try again later.`;
