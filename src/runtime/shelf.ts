import type { OpenSource, SourceHost, ToolGroup } from "../catalog/source.ts";
import type { Tool } from "../catalog/tool.ts";
import { ToolcellError } from "../errors.ts";
import type { PolicyRule, Scope } from "./types.ts";

/** The tools, live sources and rules of the runtime, of one project or of one user. */
export class Shelf {
  readonly tools: readonly Tool[];
  readonly rules: readonly PolicyRule[];
  /** Rises with each change of a group. */
  revision = 0;
  readonly #groups = new Map<string, { source: number; group: ToolGroup }>();
  readonly #sources: OpenSource[] = [];
  #waiters: (() => void)[] = [];
  #closed = false;

  constructor({ tools = [], policy = [] }: Scope) {
    this.tools = [...tools];
    this.rules = policy.map(({ tool, action }) => ({ tool, action }));
  }

  get groups(): ToolGroup[] {
    return [...this.#groups.values()].map(({ group }) => group);
  }

  /** Whether a server is still making its first connection. Each source bounds how long that takes. */
  get isConnecting(): boolean {
    for (const { group } of this.#groups.values()) if (group.state.kind === "connecting") return !this.#closed;
    return false;
  }

  /** If this throws, `close` ends the sources that did open. */
  open(host: SourceHost, sources: Scope["sources"] = []): void {
    let clash: string | undefined;
    for (const [index, source] of sources.entries()) {
      const publish = (group: ToolGroup): void => {
        if ((this.#groups.get(group.namespace)?.source ?? index) !== index) clash = group.name;
        else this.#groups.set(group.namespace, { source: index, group });
        this.#changed();
      };
      this.#sources.push(source.open(publish, host));
    }
    if (clash !== undefined) throw new ToolcellError("invalid_option", `Two sources have a server named "${clash}".`);
  }

  nextChange(): Promise<void> {
    return new Promise((resolve) => this.#waiters.push(resolve));
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#changed();
    await Promise.all(this.#sources.map((source) => source.close()));
  }

  #changed(): void {
    this.revision++;
    for (const next of this.#waiters.splice(0)) next();
  }
}
