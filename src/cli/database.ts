import { existsSync, statSync } from "node:fs";
import { messageOf } from "../errors.ts";
import type { Storage, StorageProvider } from "../storage/storage.ts";
import { UsageError } from "./errors.ts";
import { warn } from "./output.ts";
import { profileFile } from "./profile.ts";

const NO_DRIVER =
  'better-sqlite3 has no native binding for this Node. Run "npm rebuild better-sqlite3" where Toolcell is installed';

/**
 * The profile's database. Where none can be had, a script is still worth running, so this only warns. A file that is
 * there and cannot be used is an error: it may hold what a person relies on.
 */
export async function profileStorage(
  loss = "This run keeps nothing, so it cannot be resumed or replayed",
): Promise<StorageProvider | undefined> {
  const file = profileFile("toolcell.db");
  const without = (cause: string): undefined => {
    warn(`${loss}. ${cause}.`);
  };
  if (!(await hasDriver())) return without(NO_DRIVER);
  try {
    return await open(file);
  } catch (error) {
    if (existsSync(file)) throw error;
    return without(`${messageOf(error)}. Set TOOLCELL_HOME to a folder that you can write to`);
  }
}

export interface DatabaseCheck {
  file: string;
  /** With one that is `unavailable` commands run and keep nothing. One that has `failed` stops them. */
  status: "ready" | "unavailable" | "failed";
  error?: string;
}

/** Opens the profile's database as a run would. */
export async function checkDatabase(): Promise<DatabaseCheck> {
  const file = profileFile("toolcell.db");
  if (!(await hasDriver())) return { file, status: "unavailable", error: `${NO_DRIVER}.` };
  try {
    await ((await (await open(file)).connect()) as Storage).close();
    return { file, status: "ready" };
  } catch (error) {
    return { file, status: existsSync(file) ? "failed" : "unavailable", error: messageOf(error) };
  }
}

/** Works on the file that `--database` names, or else on the profile's. `work` gets no storage if there is none yet. */
export async function withDatabase<T>(
  named: string | undefined,
  work: (storage: Storage | undefined, file: string) => Promise<T>,
): Promise<T> {
  const file = named ?? profileFile("toolcell.db");
  const stats = existsSync(file) ? statSync(file) : undefined;
  if (named !== undefined && !stats) throw new UsageError(`Cannot read ${file}: there is no such file.`);
  if (stats && !stats.isFile()) throw new UsageError(`Cannot read ${file}: it is not a file.`);
  // Opening would make a database of an empty file.
  if (!stats?.size) return work(undefined, file);
  if (!(await hasDriver())) throw new UsageError(`Cannot read ${file}: ${NO_DRIVER}.`);
  const storage = (await (await open(file)).connect()) as Storage;
  try {
    return await work(storage, file);
  } finally {
    await storage.close();
  }
}

async function open(file: string): Promise<StorageProvider> {
  return (await import("../storage/sqlite/index.ts")).sqlite(file);
}

/** An install that ran no scripts has no binding, and one that was made for another version of Node does not load. */
async function hasDriver(): Promise<boolean> {
  try {
    const { default: Sqlite } = await import("better-sqlite3");
    new Sqlite(":memory:").close();
    return true;
  } catch {
    return false;
  }
}
