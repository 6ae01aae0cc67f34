import { lstat, mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { LIMITS } from "../limits.ts";

const PREFIX = "toolcell-output-";
const FOLDER_MS = 60 * 60 * 1000;

/**
 * Full outputs and images, in folders that only their owner can enter. They outlive the process, which may have printed
 * their paths. A folder takes files for an hour, and the start of each new one removes those past their lifetime.
 */
export class TempFiles {
  #folder: { path: Promise<string>; until: number } | undefined;
  #count = 0;

  readonly save = async (data: string | Buffer, extension: string): Promise<string> => {
    const write = async (): Promise<string> => {
      const path = join(await this.#currentFolder(), `${++this.#count}.${extension}`);
      await writeFile(path, data, { mode: 0o600, flag: "wx" });
      return path;
    };
    // The system's own clean-up may have taken the folder.
    return write().catch(() => {
      this.#folder = undefined;
      return write();
    });
  };

  #currentFolder(): Promise<string> {
    if (!this.#folder || Date.now() > this.#folder.until) {
      this.#folder = { path: sweep().then(() => mkdtemp(join(tmpdir(), PREFIX))), until: Date.now() + FOLDER_MS };
    }
    return this.#folder.path;
  }
}

async function sweep(): Promise<void> {
  const names = await readdir(tmpdir()).catch(() => []);
  const folders = names.filter((name) => name.startsWith(PREFIX)).map((name) => join(tmpdir(), name));
  // Another user's folder cannot be removed, and another process may get to one first.
  await Promise.allSettled(
    folders.map(async (path) => {
      if (Date.now() - (await lstat(path)).mtimeMs > LIMITS.keepMs) await rm(path, { recursive: true });
    }),
  );
}
