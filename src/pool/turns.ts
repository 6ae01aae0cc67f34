import { Queue } from "../queue.ts";
import type { Seat } from "./seat.ts";

/** Seats that want a thread. Users take turns, so one's flood is not ahead of another's cell. */
export class Turns {
  size = 0;
  /** The user who is next comes first. */
  readonly #byUser = new Map<string | undefined, Queue<Seat>>();

  push(seat: Seat): void {
    const own = this.#byUser.get(seat.user) ?? new Queue();
    this.#byUser.set(seat.user, own);
    own.push(seat);
    this.size++;
  }

  shift(): Seat | undefined {
    const [next] = this.#byUser;
    if (!next) return undefined;
    const [user, own] = next;
    this.#byUser.delete(user);
    if (own.size > 1) this.#byUser.set(user, own);
    this.size--;
    return own.shift();
  }
}
