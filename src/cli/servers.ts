import type { Source, ToolGroup } from "../catalog/source.ts";
import type { ServerPlan } from "../sources/mcp/plan.ts";

/** The configured servers. `observe` hears of each change as it happens, so nothing has to wait for a slow server. */
export async function sourcesOf(plans: readonly ServerPlan[], observe: (group: ToolGroup) => void): Promise<Source[]> {
  if (plans.length === 0) return [];
  const source = (await import("../sources/mcp/source.ts")).serverSource(plans);
  const open: Source["open"] = (publish, host) =>
    source.open((group) => {
      observe(group);
      publish(group);
    }, host);
  return [{ open }];
}

/** The server's own words are indented, so that they cannot pass for Toolcell's. */
export function failureOf({ name, state }: ToolGroup): string | undefined {
  if (state.kind !== "failed") return undefined;
  return `The MCP server "${name}" failed: ${state.reason.replaceAll("\n", "\n    ")}`;
}
