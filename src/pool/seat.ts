import type { Effect, Question, Turn, TurnEnd } from "../sandbox/protocol.ts";
import type { Parked } from "../sandbox/sandbox.ts";
import type { Thread } from "./thread.ts";

/** What the pool runs. None of these may throw. */
export interface Tenant {
  /** Asked for once a thread is ready, so that all that has arrived by then goes in one turn. */
  nextTurn(): Turn;
  effect(effect: Effect): void;
  answer(question: Question): string | undefined;
  /** A crash of the script's thread also comes this way, and can come between turns. */
  turnEnded(end: TurnEnd): void;
}

/** Where a script's VM is. */
export type Place =
  | { kind: "unstarted" }
  | { kind: "resident"; thread: Thread }
  | { kind: "parking"; wanted: boolean }
  | { kind: "parked"; parked: Parked }
  | { kind: "gone" };

/** A tenant's standing in the pool. Only the pool looks inside. */
export class Seat {
  place: Place = { kind: "unstarted" };

  constructor(
    readonly tenant: Tenant,
    readonly user?: string,
  ) {}
}
