// What a person has ruled about single tools in another client holds behind Toolcell too.

import { type Exposures, exposureOf } from "../../catalog/exposure.ts";
import { matches } from "../../catalog/pattern.ts";
import { EXPOSURES } from "../../catalog/tool.ts";
import type { PolicyRule } from "../../runtime/types.ts";
import type { Field } from "./field.ts";

export const OFF_KEYS = ["disabledTools", "disabled_tools", "excludeTools"];
export const ONLY_KEYS = ["enabledTools", "enabled_tools", "includeTools"];

export function readExposures(entry: Field): Exposures {
  return {
    exposure: entry.get("exposure").given?.oneOf(EXPOSURES),
    toolExposure: entry.get("toolExposure").record((field) => field.oneOf(EXPOSURES)),
  };
}

/** The exposures of a server, less the tools that a client's lists switch off or leave out. */
export function readServerExposures(entry: Field): Exposures {
  const { exposure, toolExposure = {} } = readExposures(entry);
  const namesIn = (list: Field) => list.items().map((name) => name.text());
  const off = OFF_KEYS.flatMap((key) => namesIn(entry.get(key)));
  // Copilot's `tools` is such a list, and Codex's is a map of settings.
  const onlyList =
    entry.any(...ONLY_KEYS) ?? (Array.isArray(entry.get("tools").value) ? entry.get("tools") : undefined);
  const only = onlyList && namesIn(onlyList);
  let rules = Object.entries(toolExposure);
  if (only && !only.includes("*")) {
    rules = only.map((name) => [name, exposureOf([name], { exposure, toolExposure })]);
    rules.push(["*", "hidden"]);
  }
  const kept = rules.filter(([name]) => !off.some((pattern) => matches(pattern, name)));
  return { exposure, toolExposure: Object.fromEntries([...off.map((name) => [name, "hidden"]), ...kept]) };
}

/** The tools that Codex always asks about. What it approves in advance is left to Toolcell's own policy. */
export function readPrompts(entry: Field, namespace: string): PolicyRule[] {
  const tools = entry.get("tools").isMap ? entry.get("tools").members() : [];
  const names = tools.flatMap((tool) => (tool.isMap && tool.get("approval_mode").value === "prompt" ? tool.key : []));
  if (entry.get("default_tools_approval_mode").value === "prompt") names.push("*");
  return names.map((name) => ({ tool: `${namespace}__${name}`, action: "ask" }));
}
