import { readdir, readFile, stat } from "node:fs/promises";
import { basename, extname, join } from "node:path";
import type { SourceTool } from "../../catalog/tool.ts";
import { messageOf } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import type { SavedScript } from "../../sandbox/protocol.ts";

export const NAMESPACE = "script";
const SCRIPT = /^[^.].*(?<!\.d)\.(?:js|mjs|ts)$/i;

/** The scripts in some folders. A file is read again only when it has changed. */
export class Folders {
  #files = new Map<string, { stamp: string; tool: SourceTool }>();
  readonly #unlisted = new Set<string>();

  constructor(
    private readonly folders: readonly string[],
    private readonly report: (problem: string) => void,
  ) {}

  /** Of two with one name, the one in the later folder. */
  get tools(): SourceTool[] {
    return [...new Map([...this.#files.values()].map(({ tool }) => [tool.name, tool])).values()];
  }

  /** Whether anything has changed. */
  async refresh(): Promise<boolean> {
    const files = new Map<string, { stamp: string; tool: SourceTool }>();
    let changed = false;
    for (const path of (await Promise.all(this.folders.map((folder) => this.#list(folder)))).flat()) {
      const stats = await stat(path).catch(() => undefined);
      if (!stats?.isFile()) continue;
      const stamp = `${stats.ctimeMs} ${stats.size}`;
      const known = this.#files.get(path);
      changed ||= known?.stamp !== stamp;
      files.set(path, known?.stamp === stamp ? known : { stamp, tool: await this.#load(path, stats.size) });
    }
    changed ||= files.size !== this.#files.size;
    this.#files = files;
    return changed;
  }

  /** A folder that cannot be listed is reported once, and the others still count. */
  async #list(folder: string): Promise<string[]> {
    try {
      const names = await readdir(folder);
      this.#unlisted.delete(folder);
      return names
        .filter((name) => SCRIPT.test(name))
        .sort()
        .map((name) => join(folder, name));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ENOENT" || this.#unlisted.has(folder)) return [];
      this.#unlisted.add(folder);
      this.report(`The saved scripts in ${folder} cannot be used: ${messageOf(error)}`);
      return [];
    }
  }

  /** A file with a mistake stays listed, so that whoever looks for it or calls it learns why it does not work. */
  async #load(path: string, bytes: number): Promise<SourceTool> {
    const name = `${NAMESPACE}__${basename(path, extname(path))}`;
    const common = { name, namespace: NAMESPACE, readOnly: true, runsInCell: true, exposure: "deferred" } as const;
    let text: string | undefined;
    try {
      if (bytes > LIMITS.sourceChars) throw new Error(`it is larger than ${LIMITS.sourceChars} bytes.`);
      const { parseScript } = await import("./file.ts");
      text = new TextDecoder("utf-8", { fatal: true }).decode(await readFile(path));
      const { header, source } = parseScript(text);
      const file = { path, text, isUsable: true };
      return { ...common, ...header, file, execute: (inputs): SavedScript => ({ name, source, inputs }) };
    } catch (error) {
      const description = `The saved script ${path} cannot be used: ${messageOf(error)}`;
      this.report(description);
      const file = { path, text, isUsable: false };
      return { ...common, description, file, execute: () => Promise.reject(new Error(description)) };
    }
  }
}
