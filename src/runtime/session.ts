import { messageOf } from "../errors.ts";
import type { Owner } from "../storage/storage.ts";
import type { ConversationEvent } from "./types.ts";

/** A cell, or a direct call. */
export interface Work {
  /** Resolves once it has ended. */
  stop(): Promise<void>;
  interrupt?(): void;
}

/** What is live of one member of one conversation. Every handle that is opened on the two shares it. */
export class Session {
  readonly listeners = new Set<(event: ConversationEvent) => void>();
  /** Cells by id, until their result has been read. Direct calls, by an id of their own. */
  readonly #work = new Map<string | symbol, Work>();

  constructor(private readonly busy: Set<Session>) {}

  /** The event is made only if someone listens. */
  emit(make: () => ConversationEvent): void {
    if (this.listeners.size === 0) return;
    const event = make();
    for (const listener of [...this.listeners]) {
      try {
        listener(event);
      } catch (error) {
        process.emitWarning(`A listener for Toolcell's events threw: ${messageOf(error)}`);
      }
    }
  }

  find(id: string): Work | undefined {
    return this.#work.get(id);
  }

  add(id: string | symbol, work: Work): void {
    this.#work.set(id, work);
    this.busy.add(this);
  }

  remove(id: string | symbol): void {
    this.#work.delete(id);
    if (this.#work.size === 0) this.busy.delete(this);
  }

  interrupt(): void {
    for (const work of this.#work.values()) work.interrupt?.();
  }

  async stop(): Promise<void> {
    const all = [...this.#work.values()];
    this.#work.clear();
    this.busy.delete(this);
    await Promise.all(all.map((work) => work.stop()));
  }
}

/** A session lives for as long as it has work or the host holds a handle on it. */
export class Sessions {
  readonly #busy = new Set<Session>();
  readonly #known = new Map<string, WeakRef<Session>>();
  readonly #collected = new FinalizationRegistry<string>((key) => {
    if (!this.#known.get(key)?.deref()) this.#known.delete(key);
  });

  of({ conversation, user }: Owner): Session {
    const key = JSON.stringify([conversation, user]);
    let session = this.#known.get(key)?.deref();
    if (!session) {
      session = new Session(this.#busy);
      this.#known.set(key, new WeakRef(session));
      this.#collected.register(session, key);
    }
    return session;
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#busy].map((session) => session.stop()));
  }
}
