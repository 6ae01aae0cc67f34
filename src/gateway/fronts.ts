import type { RecordStorage } from "../storage/records.ts";

/** `gone`: it has died or is closing, and did nothing. `silent`: it did nothing. `unknown`: it may have done it. */
export type Asked<Data> = { kind: "done"; data: Data } | { kind: "gone" | "silent" | "unknown" };

/** The other front ends of a cluster. Data travel as JSON. */
export interface Fronts {
  readonly records: RecordStorage;
  /** With `toTheEnd`, it is also called while this front end closes. */
  handle<Data>(name: string, handler: (data: Data) => unknown, toTheEnd?: boolean): void;
  /** To all others, or to one. It can be lost. */
  tell(name: string, data: unknown, to?: string): void;
  /** Makes sure first that the other is there, unless it `hasAnswered` just now. */
  ask<Data>(to: string, name: string, data: unknown, hasAnswered?: boolean): Promise<Asked<Data>>;
}
