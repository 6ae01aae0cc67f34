import Sqlite from "better-sqlite3";

export interface Commits {
  all: number;
  /** Those that waited for the disk. */
  synced: number;
}

const FULL = 2;

/** Counts, at the driver, the commits that change a row while the work runs. It slows them, so do not time that work. */
export async function countCommits(work: () => Promise<unknown>): Promise<Commits> {
  const probe = new Sqlite(":memory:");
  const prototype: Sqlite.Statement = Object.getPrototypeOf(probe.prepare("select 1"));
  probe.close();
  const { run } = prototype;
  const commits: Commits = { all: 0, synced: 0 };
  let hasChanges = false;
  prototype.run = function (this: Sqlite.Statement, ...parameters: unknown[]): Sqlite.RunResult {
    const result = run.apply(this, parameters);
    hasChanges ||= result.changes > 0;
    if (hasChanges && !this.database.inTransaction) {
      hasChanges = false;
      commits.all++;
      if (Number(this.database.pragma("synchronous", { simple: true })) >= FULL) commits.synced++;
    }
    return result;
  };
  try {
    await work();
  } finally {
    prototype.run = run;
  }
  return commits;
}
