// Cells that run on the workers of a cluster. A front end places a cell, a worker claims it and adds pages of news to it
// with each save, and any front end can read those. A cell that waits long is left asleep, with no worker.
import type { Entry } from "../cells/journal.ts";
import type { Output } from "../sandbox/protocol.ts";
import type { CellHead, CellRecord, SaveResult, Verdict } from "./storage.ts";

/** The process of a placed `exec` cell. It never dies. A `codemode` cell is that of the front end that waits for it. */
export const CLUSTER = "cluster";

/** Hints between the processes that share a database. One can be lost, so none is the only way in which news travels. */
export interface Channel {
  /** To every subscriber, this connection's too, in order. A message is well-formed text of any length. Never throws. */
  publish(topic: string, message: string): void;
  /** `undefined` says that messages may have been missed. Returns the function that ends the subscription. */
  subscribe(topic: string, listener: (message: string | undefined) => void): () => void;
}

/** What the storage itself publishes. Each message is a cell's id, but for those of `asked`. */
export const TOPICS = {
  /** It has a new page, has been read, or has ended. */
  changed: "cell_changed",
  /** It has been taken from its worker. */
  taken: "cell_taken",
  /** One of its approvals has been answered. */
  answered: "cell_answered",
  /** A result of it is on record. */
  recorded: "cell_recorded",
  /** A user's approvals or standing answers have changed. The message is the user, as JSON. */
  asked: "user_asked",
} as const;

export interface Page {
  position: number;
  /** How many outputs the cell has, with those of this page. */
  upTo: number;
  /** JSON. */
  news: string;
}

/** The pages of a claimed cell. Each is stored in one commit with a journal that leads to all that it says. */
export interface Feed {
  /** Makes a page of what is new. Gives all that are not confirmed. */
  seal(): readonly (Page & { outputs: readonly Output[] })[];
  /** Those that `seal` has last given are stored. False if there were none. */
  confirm(): boolean;
}

/** How far the model has read. */
export interface Reading {
  outputs: number;
  pages: number;
}

export interface Placement extends CellHead {
  reading: Reading;
  /** Of the results that are on record. */
  mediaChars: number;
}

export type Claim =
  /** `takeovers`: how often in a row it was taken from a worker that had not let go of it, and had saved nothing new. */
  | { kind: "claimed"; record: CellRecord; last: Page | undefined; takeovers: number }
  | { kind: "asleep"; until: number }
  /** A later ticket has claimed it. */
  | { kind: "stale" }
  | { kind: "ended" };

/** A cell whose workflow is to be signalled. */
export interface Wake {
  id: string;
  flow: string;
  dueAt: number;
}

export interface PlacementStorage {
  /** Stores a new cell, with this connection as its observer. `flow` is whose share of the workers it takes. */
  place(cell: CellRecord, flow: string, observedUntil: number): Promise<SaveResult>;
  /**
   * Makes an open cell this connection's, and fences off whoever had it. A front end that is about to end the cell has no
   * ticket, and gets it in any state; or it has 0, and gets it only if no worker ever has.
   */
  claim(id: string, ticket: number | undefined): Promise<Claim>;
  /** Lets go of a cell, to sleep until that time. False if it cannot: one of those approvals is answered, or it has changed hands. */
  leave(cell: CellRecord, until: number | undefined, asking: readonly string[]): Promise<boolean>;
  /** The open cells that this connection has claimed, and still has. */
  claimed(): Promise<string[]>;
  /** With its pages from that position on, if one is given. Nothing, if there is no such placed cell. */
  follow(id: string, from?: number): Promise<{ placement: Placement; pages: Page[] } | undefined>;
  /** By id: the answers to the cell's approvals that its worker may not have seen yet. */
  verdicts(id: string): Promise<Map<string, Verdict>>;
  /** Those from the index `from` on, a page at a time, for as long as `wantsMore` says so. */
  outputs(id: string, from: number, to: number, wantsMore: (outputs: readonly Output[]) => boolean): Promise<Output[]>;
  /** Makes this connection the cell's one observer, and gives the reading. Unless it `evicts`, a living observer stays. */
  observe(id: string, until: number, evicts: boolean): Promise<Reading | "observed" | "collected">;
  /** Ends this connection's observation. With no reading, it has read nothing. False if it was not the observer any more. */
  unobserve(id: string, reading?: Reading, collects?: boolean): Promise<boolean>;
  /** Adds what the model has read to the cell's record. Not sync. */
  record(id: string, entry: Entry): Promise<void>;
  /** Each is given to one caller, and again after `retryMs` unless it has been `signalled`. */
  wakes(limit: number, retryMs: number): Promise<Wake[]>;
  /** Not sync. */
  signalled(wake: Wake): Promise<void>;
}
