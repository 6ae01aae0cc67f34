import pg from "pg";
import { Link, type LinkOptions } from "./link.ts";

const PARAMETERS = {
  default_transaction_isolation: "read committed",
  idle_in_transaction_session_timeout: 60_000,
  // A paused process that has stopped reading is not idle.
  tcp_user_timeout: 25_000,
  // Nor is one that has sent half of a statement. Servers have this from version 17 on.
  transaction_timeout: 60_000,
  lock_timeout: 1000,
  // Every statement is written for an index, and a plan that was made for an empty table is kept as it fills.
  enable_seqscan: "off",
  enable_hashjoin: "off",
  enable_mergejoin: "off",
  plan_cache_mode: "force_generic_plan",
};

/** The links that run transactions. */
export class Pool {
  readonly #pool: pg.Pool;
  readonly #links = new Set<Link>();
  readonly #busy = new Set<Link>();

  /** Nothing connects or runs until `ready` resolves. */
  constructor(
    options: LinkOptions,
    private readonly ready: () => Promise<unknown>,
  ) {
    const links = this.#links;
    class PooledLink extends Link {
      constructor() {
        super({ ...options, parameters: PARAMETERS });
      }

      override connect(done?: (error: never, client: never) => void): never {
        const open = async (): Promise<void> => {
          await ready();
          links.add(this.once("end", () => links.delete(this)));
          await this.open();
          // A process outlives a crash of the server, and would build on a commit that was lost.
          await this.ask(
            "select set_config(name, 'on', false) from lower('synchronous_commit') name where current_setting(name) = 'off'",
          );
        };
        return open().then(done as () => void, done as () => void) as never;
      }
    }
    const limits = { max: options.settings.poolSize, idleTimeoutMillis: 60_000, allowExitOnIdle: true };
    this.#pool = new pg.Pool({ ...limits, Client: PooledLink as never }).on("error", () => {});
  }

  async use<T>(work: (link: Link) => Promise<T>): Promise<T> {
    await this.ready();
    const link = (await this.#pool.connect()) as Link & pg.PoolClient;
    this.#busy.add(link);
    try {
      return await work(link);
    } finally {
      this.#busy.delete(link);
      // What has happened to one has often happened to all, unnoticed.
      if (link.failure) for (const other of this.#links) if (other.isIdle && !this.#busy.has(other)) other.hangUp();
      link.release(link.failure);
    }
  }

  cut(cause: string): void {
    for (const link of this.#links) link.cut(cause);
  }

  close(): void {
    for (const link of this.#links) link.hangUp();
  }
}
