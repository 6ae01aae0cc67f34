import { Catalog } from "../catalog/catalog.ts";
import type { OpenSource, Source, ToolGroup } from "../catalog/source.ts";
import type { Tool } from "../catalog/tool.ts";
import { ToolcellError } from "../errors.ts";
import type { Policy } from "./policy.ts";

/** The host's tools and its sources', as a catalog that is rebuilt after each change. */
export class Toolbox {
  readonly #tools: readonly Tool[];
  readonly #groups = new Map<string, { source: number; group: ToolGroup }>();
  readonly #sources: OpenSource[] = [];
  #catalog: Catalog | undefined;
  #waiters: (() => void)[] = [];
  #closed = false;

  constructor(
    tools: readonly Tool[],
    readonly policy: Policy,
  ) {
    this.#tools = [...tools];
  }

  /** If this throws, `close` ends the sources that did open. */
  open(sources: readonly Source[]): void {
    let clash: string | undefined;
    for (const [index, source] of sources.entries()) {
      const publish = (group: ToolGroup): void => {
        if ((this.#groups.get(group.namespace)?.source ?? index) !== index) clash = group.name;
        else this.#groups.set(group.namespace, { source: index, group });
        this.#catalog = undefined;
        this.#changed();
      };
      this.#sources.push(source.open(publish));
    }
    if (clash !== undefined) throw new ToolcellError("invalid_option", `Two sources have a server named "${clash}".`);
  }

  get catalog(): Catalog {
    this.#catalog ??= new Catalog(
      this.#tools,
      [...this.#groups.values()].map(({ group }) => group),
      (tool) => this.policy.ruleFor(tool).action === "deny",
    );
    return this.#catalog;
  }

  /**
   * The catalog, once it `suffices` or no server is still making its first connection. Each source bounds how long that
   * takes. So a slow server holds up only those who may need it.
   */
  async settled(suffices: (catalog: Catalog) => boolean = () => false): Promise<Catalog> {
    while (this.#isConnecting() && !suffices(this.catalog)) await new Promise<void>((next) => this.#waiters.push(next));
    return this.catalog;
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#changed();
    await Promise.all(this.#sources.map((source) => source.close()));
  }

  #isConnecting(): boolean {
    for (const { group } of this.#groups.values()) if (group.state.kind === "connecting") return !this.#closed;
    return false;
  }

  #changed(): void {
    for (const next of this.#waiters.splice(0)) next();
  }
}
