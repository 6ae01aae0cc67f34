import { matches } from "../../catalog/pattern.ts";
import type { Exposure, SourceTool } from "../../catalog/tool.ts";
import type { Connection } from "./connection.ts";
import { isRecord, type McpServer } from "./plan.ts";
import type { ListedTool } from "./requests.ts";

type Exposures = Pick<McpServer, "exposure" | "toolExposure">;

export function namespaceOf(server: string): string {
  return `mcp__${server}`;
}

export function sourceTool(server: string, exposures: Exposures, tool: ListedTool, connection: Connection): SourceTool {
  const hints = isRecord(tool.annotations) ? tool.annotations : {};
  const readOnly = hints.readOnlyHint === true;
  return {
    name: `${namespaceOf(server)}__${tool.name}`,
    namespace: namespaceOf(server),
    description: [tool.description, tool.title, hints.title].find((text) => typeof text === "string"),
    inputSchema: schemaOf(tool.inputSchema),
    outputSchema: schemaOf(tool.outputSchema),
    exposure: exposureOf(tool.name, exposures),
    readOnly,
    // By the protocol's default, a tool that says nothing of itself may destroy data.
    defaultAction: readOnly || hints.destructiveHint === false ? "allow" : "ask",
    resultKind: "mcp",
    execute: (args, { signal }) => connection.call(tool.name, args, signal),
  };
}

function schemaOf(value: unknown): Record<string, unknown> | undefined {
  // With that key, a server's JSON would pass for a Standard Schema, whose functions it cannot have.
  return isRecord(value) && !("~standard" in value) ? value : undefined;
}

function exposureOf(tool: string, { exposure = "deferred", toolExposure = {} }: Exposures): Exposure {
  const rules = Object.entries(toolExposure);
  const rule = rules.find(([name]) => name === tool) ?? rules.find(([pattern]) => matches(pattern, tool));
  return rule?.[1] ?? exposure;
}
