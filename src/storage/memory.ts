import { LRUCache } from "lru-cache";
import type { Journal } from "../cells/journal.ts";
import { EMPTY_SNAPSHOT, type Snapshot, type Writes, withWrites } from "../cells/store.ts";
import { LIMITS } from "../limits.ts";
import type { EndedCell, Owner, Storage } from "./storage.ts";

interface Member {
  readonly values: Snapshot;
  readonly activated: readonly string[];
}

/** A conversation at one moment, by user. It never changes, so a checkpoint or a fork is one more reference to it. */
type Branch = ReadonlyMap<string | undefined, Member>;

const NEW_MEMBER: Member = { values: EMPTY_SNAPSHOT, activated: [] };
const NEW_BRANCH: Branch = new Map();

export class MemoryStorage implements Storage {
  readonly #branches = new Map<string, Branch>();
  readonly #journals = new LRUCache<string, Journal>({
    max: LIMITS.keptJournals,
    maxSize: LIMITS.keptJournalChars,
    sizeCalculation: ({ chars }) => chars,
  });
  readonly #outputs = new LRUCache<string, string>({
    max: LIMITS.keptOutputs,
    maxSize: LIMITS.keptOutputChars,
    sizeCalculation: ({ length }) => length + 1,
  });
  readonly #checkpoints = new LRUCache<string, Branch>({
    max: LIMITS.keptCheckpoints,
    maxSize: LIMITS.keptCheckpointChars,
    sizeCalculation: (branch) => [...branch.values()].reduce((chars, { values }) => chars + values.chars, 1),
  });

  async values(owner: Owner): Promise<Snapshot> {
    return this.#member(owner).values;
  }

  async commit(owner: Owner, cell: EndedCell, writes: Writes | undefined): Promise<void> {
    if (writes?.size) this.#update(owner, { values: withWrites(this.#member(owner).values, writes) });
    const key = cellKey(owner, cell.id);
    this.#journals.set(key, cell.journal);
    this.#outputs.set(key, cell.output);
  }

  async journal(owner: Owner, cellId: string): Promise<Journal | undefined> {
    return this.#journals.get(cellKey(owner, cellId));
  }

  async output(owner: Owner, cellId: string): Promise<string | undefined> {
    return this.#outputs.get(cellKey(owner, cellId));
  }

  async activated(owner: Owner): Promise<readonly string[]> {
    return this.#member(owner).activated;
  }

  async activate(owner: Owner, names: readonly string[]): Promise<void> {
    this.#update(owner, { activated: [...new Set([...this.#member(owner).activated, ...names])] });
  }

  async checkpoint(conversation: string, callId: string): Promise<void> {
    this.#checkpoints.set(JSON.stringify([conversation, callId]), this.#branch(conversation));
  }

  async fork(from: string, to: string, after: string | undefined): Promise<boolean> {
    const branch = after === undefined ? this.#branch(from) : this.#checkpoints.get(JSON.stringify([from, after]));
    if (branch?.size) this.#branches.set(to, branch);
    return branch !== undefined;
  }

  #branch(conversation: string): Branch {
    return this.#branches.get(conversation) ?? NEW_BRANCH;
  }

  #member({ conversation, user }: Owner): Member {
    return this.#branch(conversation).get(user) ?? NEW_MEMBER;
  }

  #update(owner: Owner, change: Partial<Member>): void {
    const branch = new Map(this.#branch(owner.conversation));
    this.#branches.set(owner.conversation, branch.set(owner.user, { ...this.#member(owner), ...change }));
  }
}

function cellKey({ conversation, user }: Owner, cellId: string): string {
  return JSON.stringify([conversation, user, cellId]);
}
