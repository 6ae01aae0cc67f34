import type { CatalogTool } from "../catalog/entry.ts";
import { matches } from "../catalog/pattern.ts";
import type { PolicyRule } from "./types.ts";

export class Policy {
  /** The most specific list is last. */
  constructor(private readonly lists: readonly (readonly PolicyRule[])[]) {}

  /**
   * In each list, the first rule that matches counts. A denial in any list holds; else the most specific list decides;
   * else the tool's own default does.
   */
  ruleFor({ name, identifier, source }: CatalogTool): PolicyRule {
    // People copy a name as scripts spell it. A rule that was meant to stop a tool must not miss it for that.
    const applies = ({ tool, action }: PolicyRule): boolean =>
      matches(tool, name) || (action !== "allow" && identifier !== name && matches(tool, identifier));
    const rules = this.lists.flatMap((list) => list.find(applies) ?? []);
    const fallback = { tool: name, action: source.defaultAction ?? "allow" };
    return rules.find(({ action }) => action === "deny") ?? rules.at(-1) ?? fallback;
  }
}

export function formatRule({ tool, action }: PolicyRule): string {
  return `{ tool: ${JSON.stringify(tool)}, action: "${action}" }`;
}
