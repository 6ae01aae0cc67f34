import { LRUCache } from "lru-cache";

const MINUTE_MS = 60_000;
const KEPT_KEYS = 10_000;

/** Counts what each user or address does in a minute, which starts with the first of it. */
export class Rate {
  readonly #minutes = new LRUCache<string, { count: number; endsAt: number }>({ max: KEPT_KEYS });

  constructor(readonly perMinute: number) {}

  /** Counts one. Returns the seconds to wait if that is too many, and else 0. */
  take(key: string): number {
    const now = performance.now();
    let minute = this.#minutes.get(key);
    if (!minute || minute.endsAt <= now) {
      minute = { count: 0, endsAt: now + MINUTE_MS };
      this.#minutes.set(key, minute);
    }
    return ++minute.count > this.perMinute ? Math.ceil((minute.endsAt - now) / 1000) : 0;
  }
}
