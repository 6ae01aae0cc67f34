// Where a server on one machine keeps tokens, sign-ins and links.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Filed, Records } from "../storage/records.ts";

const NAME = /^[0-9a-f]+$/;

/** One file each, so that processes can add and remove them with no lock, and a running server sees that at once. */
export class FolderRecords<T extends Filed> implements Records<T> {
  constructor(private readonly folder: string) {}

  async get(name: string): Promise<T | undefined> {
    return this.#read(name);
  }

  async list(user?: string): Promise<[string, T][]> {
    const names = existsSync(this.folder) ? readdirSync(this.folder) : [];
    return ofUser(
      names.map((name) => [name, this.#read(name)]),
      user,
    );
  }

  async put(name: string, record: T, only?: "first" | "replacing"): Promise<boolean> {
    if (only === "first" && (await this.list()).length > 0) return false;
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    writeFileSync(join(this.folder, name), `${JSON.stringify(record)}\n`, { mode: 0o600, flag: "wx" });
    return true;
  }

  async remove(name: string): Promise<boolean> {
    const exists = NAME.test(name) && existsSync(join(this.folder, name));
    if (exists) rmSync(join(this.folder, name), { force: true });
    return exists;
  }

  isGone(name: string): boolean {
    return this.#read(name) === undefined;
  }

  /** A file that is missing or damaged admits nobody. */
  #read(name: string): T | undefined {
    try {
      const record = NAME.test(name) ? JSON.parse(readFileSync(join(this.folder, name), "utf8")) : undefined;
      return typeof record?.user === "string" ? record : undefined;
    } catch {
      return undefined;
    }
  }
}

/** They end with the process. */
export function memoryRecords<T extends Filed>(): Omit<Records<T>, "isGone"> {
  const records = new Map<string, T>();
  return {
    get: async (name) => records.get(name),
    list: async (user) => ofUser([...records], user),
    put: async (name, record) => records.set(name, record).has(name),
    remove: async (name) => records.delete(name),
  };
}

function ofUser<T extends Filed>(all: [string, T | undefined][], user: string | undefined): [string, T][] {
  return all.flatMap(([name, record]) => (record && record.user === (user ?? record.user) ? [[name, record]] : []));
}
