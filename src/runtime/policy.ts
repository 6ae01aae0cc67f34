import { matches } from "../catalog/pattern.ts";
import type { SourceTool } from "../catalog/tool.ts";
import type { PolicyRule } from "./types.ts";

export class Policy {
  readonly #rules: readonly PolicyRule[];

  constructor(rules: readonly PolicyRule[]) {
    this.#rules = rules.map(({ tool, action }) => ({ tool, action }));
  }

  /** The first rule that matches the canonical name, or else the tool's own default as a rule. */
  ruleFor({ name, defaultAction = "allow" }: SourceTool): PolicyRule {
    return this.#rules.find((rule) => matches(rule.tool, name)) ?? { tool: name, action: defaultAction };
  }
}

export function formatRule({ tool, action }: PolicyRule): string {
  return `{ tool: ${JSON.stringify(tool)}, action: "${action}" }`;
}
