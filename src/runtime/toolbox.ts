import { Catalog } from "../catalog/catalog.ts";
import { Policy } from "./policy.ts";
import type { Shelf } from "./shelf.ts";

/** What one user can use in one project, as a catalog that is rebuilt after each change. */
export class Toolbox {
  readonly policy: Policy;
  #built: { revision: number; catalog: Catalog } | undefined;

  /** The most specific shelf is last. Its tool or server takes the place of an earlier one with the same name. */
  constructor(private readonly shelves: readonly Shelf[]) {
    this.policy = new Policy(shelves.map(({ rules }) => rules));
  }

  get catalog(): Catalog {
    const { shelves } = this;
    const revision = shelves.reduce((sum, shelf) => sum + shelf.revision, 0);
    if (this.#built?.revision === revision) return this.#built.catalog;
    const tools = new Map(shelves.flatMap(({ tools }) => tools).map((tool) => [tool.name, tool]));
    const groups = new Map(shelves.flatMap(({ groups }) => groups).map((group) => [group.namespace, group]));
    const catalog = new Catalog(
      [...tools.values()],
      [...groups.values()],
      (tool, alias) => this.policy.ruleFor(tool, alias).action === "deny",
    );
    this.#built = { revision, catalog };
    return catalog;
  }

  /** The catalog, once it `suffices` or no server is connecting. So a slow server holds up only those who may need it. */
  async settled(suffices: (catalog: Catalog) => boolean = () => false): Promise<Catalog> {
    for (;;) {
      const connecting = this.shelves.filter((shelf) => shelf.isConnecting);
      if (connecting.length === 0 || suffices(this.catalog)) return this.catalog;
      await Promise.race(connecting.map((shelf) => shelf.nextChange()));
    }
  }
}
