import type { Journal } from "../cells/journal.ts";
import type { Snapshot, Writes } from "../cells/store.ts";

/** Whose a cell or a stored value is. The members of one conversation share nothing. */
export interface Owner {
  readonly conversation: string;
  readonly user: string | undefined;
}

export interface EndedCell {
  id: string;
  journal: Journal;
  /** All text that it printed. */
  output: string;
}

/** All that outlasts a cell. Each method is atomic. */
export interface Storage {
  values(owner: Owner): Promise<Snapshot>;
  /** Merges the writes into the owner's values, key by key, and keeps the cell for a limited time. */
  commit(owner: Owner, cell: EndedCell, writes: Writes | undefined): Promise<void>;
  journal(owner: Owner, cellId: string): Promise<Journal | undefined>;
  output(owner: Owner, cellId: string): Promise<string | undefined>;
  /** The canonical names of the tools that `tool_search` has loaded, in order. */
  activated(owner: Owner): Promise<readonly string[]>;
  activate(owner: Owner, names: readonly string[]): Promise<void>;
  /** Remembers the conversation as it is now, for a later `fork`. */
  checkpoint(conversation: string, callId: string): Promise<void>;
  /** Starts `to` as a copy of `from`, as it is now or was at a checkpoint. False if there is no such checkpoint. */
  fork(from: string, to: string, after: string | undefined): Promise<boolean>;
}
