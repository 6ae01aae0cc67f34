// Gathers changes into commits. A commit to disk costs about the same whatever it holds, so all that waits goes in one.
import { ToolcellError } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import { type Database, Locked, type Sql } from "./database.ts";

/** How long a change that is not sync waits for company. */
const GATHER_MS = 10;
const MAX_RETRY_MS = 20;

interface Job {
  /** Reports a refusal as its result, and then changes nothing. A throw fails the whole commit. */
  work(sql: Sql): Promise<unknown>;
  sync: boolean;
  /** Of the jobs in one commit that have the same key, the first does the work of all. */
  key: object | undefined;
  deadline: number;
  resolve(result: never): void;
  reject(error: unknown): void;
}

export class Writer {
  #jobs: Job[] = [];
  #attempt: Promise<void> | undefined;
  #immediate: NodeJS.Immediate | undefined;
  #timer: NodeJS.Timeout | undefined;
  #retries = 0;
  #closed = false;

  constructor(private readonly database: Database) {}

  add<T>(sync: boolean, work: (sql: Sql) => Promise<T>, key?: object): Promise<T> {
    if (this.#closed) return Promise.reject(new ToolcellError("closed", "The storage is closed."));
    return new Promise((resolve, reject) => {
      this.#jobs.push({ work, sync, key, deadline: performance.now() + LIMITS.lockMs, resolve, reject });
      if (sync) this.#immediate ??= setImmediate(this.flush);
      else this.#timer ??= setTimeout(this.flush, GATHER_MS);
    });
  }

  /** Makes one attempt at all that waits. While the database is locked, further attempts follow by themselves. */
  readonly flush = async (): Promise<void> => {
    while (this.#attempt) await this.#attempt;
    clearImmediate(this.#immediate);
    clearTimeout(this.#timer);
    this.#immediate = this.#timer = undefined;
    if (this.#jobs.length === 0) return;
    this.#attempt = this.#commit(this.#jobs.splice(0)).then(() => {
      this.#attempt = undefined;
    });
    await this.#attempt;
  };

  /** Resolves once every change has been made or has failed. */
  async close(): Promise<void> {
    // It is the last to fail, and makes the others' commit sync.
    const last = this.#jobs.length > 0 || this.#attempt ? this.add(true, async () => {}) : undefined;
    this.#closed = true;
    await last?.catch(() => {});
  }

  async #commit(jobs: Job[]): Promise<void> {
    const results = new Map<object, unknown>();
    try {
      await this.database.write(
        jobs.some(({ sync }) => sync),
        async (sql) => {
          for (const job of jobs) if (!results.has(job.key ?? job)) results.set(job.key ?? job, await job.work(sql));
        },
      );
    } catch (error) {
      this.#failed(jobs, error);
      return;
    }
    this.#retries = 0;
    for (const job of jobs) job.resolve(results.get(job.key ?? job) as never);
  }

  #failed(jobs: Job[], error: unknown): void {
    const now = error instanceof Locked ? performance.now() : Infinity;
    for (const job of jobs) if (job.deadline <= now) job.reject(error);
    this.#jobs = [...jobs.filter(({ deadline }) => deadline > now), ...this.#jobs];
    // The jitter keeps two processes from meeting again.
    if (this.#jobs.length > 0) {
      this.#timer ??= setTimeout(this.flush, Math.min(2 ** this.#retries++, MAX_RETRY_MS) * Math.random());
    }
  }
}
