// The one record that a chain of resumes shares: each call that a cell of the chain really made.
import { canonical } from "../../catalog/schema/values.ts";
import { type RecordedCall, recordedCalls } from "../../cells/recorded-calls.ts";
import { Queue } from "../../queue.ts";
import { isModelCall } from "../../sandbox/protocol.ts";
import type { CellRecord } from "../../storage/storage.ts";

/** What the record has for one tool and one set of arguments. */
interface Slot {
  readonly done: Queue<RecordedCall>;
  /** Writes that may have taken effect. */
  readonly unknown: RecordedCall[];
  /** Calls that the first script meant to make, or that a later one sent, and that took no effect. */
  readonly failed: Queue<RecordedCall>;
}

export type Match =
  | { kind: "done" | "unknown"; earlier: RecordedCall }
  /** It runs, as another try of the earlier call. */
  | { kind: "retry"; earlier: RecordedCall }
  | { kind: "new" };

export class Ledger {
  readonly #slots = new Map<string, Slot>();
  /** By tool: the writes that took effect or may have, and that the script has not asked for again. */
  readonly #unmatched = new Map<string, Set<RecordedCall>>();

  /** The earlier cells of the chain, oldest first. Reads count from the cell with the index `readsFrom` on. */
  constructor(cells: readonly CellRecord[], readsFrom: number) {
    // Another try goes out under the key of the first, and its outcome takes that one's place.
    const calls = new Map<string, RecordedCall>();
    for (const [index, { id, journal }] of cells.entries()) {
      for (const call of recordedCalls(id, journal)) {
        if (!call.write && index < readsFrom) continue;
        const ran = call.intended || (call.status === "done" && !call.reused);
        const wasUnknown = calls.get(call.key)?.status === "unknown";
        // A try that failed says nothing about an earlier one whose outcome is unknown.
        if ((ran || index === 0) && (!wasUnknown || call.status === "done")) calls.set(call.key, call);
      }
    }
    for (const call of calls.values()) this.#add(call);
  }

  /** Each finished call serves once. One whose outcome is unknown stands in the way until `mayRepeat` lets a call past. */
  match(tool: string, args: string, mayRepeat: boolean): Match {
    const slot = this.#slots.get(keyOf(tool, args));
    const done = slot?.done.shift();
    const earlier = done ?? (mayRepeat ? slot?.unknown.shift() : slot?.unknown[0]) ?? slot?.failed.shift();
    if (!earlier) return { kind: "new" };
    this.#unmatched.get(tool)?.delete(earlier);
    if (done) return { kind: "done", earlier };
    if (mayRepeat || !mayHaveHappened(earlier)) return { kind: "retry", earlier };
    // Each of several such calls is matched in its turn.
    slot?.unknown.push(slot.unknown.shift() as RecordedCall);
    return { kind: "unknown", earlier };
  }

  unmatched(tool: string): ReadonlySet<RecordedCall> {
    return this.#unmatched.get(tool) ?? new Set();
  }

  allUnmatched(): RecordedCall[] {
    return [...this.#unmatched.values()].flatMap((calls) => [...calls]);
  }

  #add(call: RecordedCall): void {
    const key = keyOf(call.tool, call.args);
    const slot = this.#slots.get(key) ?? { done: new Queue(), unknown: [], failed: new Queue() };
    this.#slots.set(key, slot);
    if (call.status === "done") slot.done.push(call);
    else if (mayHaveHappened(call)) slot.unknown.push(call);
    else slot.failed.push(call);
    if (mayHaveHappened(call)) this.#unmatched.set(call.tool, (this.#unmatched.get(call.tool) ?? new Set()).add(call));
  }
}

/** A call of a model changes nothing. Its result is worth reusing, but it stands in the way of no other call. */
function mayHaveHappened({ tool, intended, status }: RecordedCall): boolean {
  return intended && !isModelCall(tool) && (status === "done" || status === "unknown");
}

/** The same for arguments that differ only in the order of their keys. */
export function keyOf(tool: string, args: string): string {
  try {
    return canonical([tool, JSON.parse(args)]);
  } catch {
    // Nested too deep for this thread's stack. In another order of keys it counts as changed, and is held back.
    return JSON.stringify([tool, null, args]);
  }
}
