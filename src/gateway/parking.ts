import { randomUUID } from "node:crypto";
import { LIMITS } from "../limits.ts";
import type { Form } from "./forms.ts";
import type { Job } from "./job.ts";

/** A job whose client has gone to show a form, and comes back with `state`. */
export interface Errand {
  readonly state: string;
  readonly form: Form;
  /** The forms that this call has had so far. */
  readonly rounds: number;
}

export interface Parked {
  readonly job: Job;
  /** Without one, the model has been told to call again. */
  readonly errand: Errand | undefined;
}

/**
 * The jobs of one user's conversation that no request attends. A `requestState` is only a random key to one of them,
 * so it can be neither forged, nor used by another user, nor used twice.
 */
export class Parking {
  readonly #parked = new Map<Parked, NodeJS.Timeout>();

  get isEmpty(): boolean {
    return this.#parked.size === 0;
  }

  untilRepeated(job: Job): void {
    this.#park({ job, errand: undefined });
  }

  /** Returns the `requestState`. */
  untilAnswered(job: Job, form: Form, rounds: number): string {
    const state = randomUUID();
    this.#park({ job, errand: { state, form, rounds } });
    return state;
  }

  takeAnswered(state: string, name: string, args: unknown): Parked | undefined {
    return this.#take(({ job, errand }) => errand?.state === state && job.isSameCall(name, args));
  }

  /** A job that is out with a form is not repeated: the same call, made meanwhile, is a second one. */
  takeRepeated(name: string, args: unknown): Parked | undefined {
    return this.#take(({ job, errand }) => !errand && job.isSameCall(name, args));
  }

  takeScript(cellId: string): Parked | undefined {
    return this.#take(({ job, errand }) => !errand && job.id === cellId);
  }

  clear(): void {
    for (const timer of this.#parked.values()) clearTimeout(timer);
    this.#parked.clear();
  }

  #park(parked: Parked): void {
    const drop = (which: Parked | undefined): void => void this.#take((other) => other === which)?.job.cancel();
    if (this.#parked.size >= LIMITS.parkedCalls) drop(this.#parked.keys().next().value);
    this.#parked.set(parked, setTimeout(drop, LIMITS.parkedMs, parked).unref());
  }

  #take(matches: (parked: Parked) => boolean): Parked | undefined {
    for (const [parked, timer] of this.#parked) {
      if (!matches(parked)) continue;
      clearTimeout(timer);
      this.#parked.delete(parked);
      return parked;
    }
    return undefined;
  }
}
