import type { ResourceRequest, ResourceTool, Source, ToolGroup } from "../../catalog/source.ts";
import type { McpOptions, McpServer, ServerPlan } from "./plan.ts";
import { Server } from "./server.ts";
import { exposureOf, namespaceOf, sourceTool } from "./tools.ts";

const RESOURCE_METHODS: Record<ResourceTool, string> = {
  list_mcp_resources: "resources/list",
  list_mcp_resource_templates: "resources/templates/list",
  read_mcp_resource: "resources/read",
};

export function serverSource(plans: readonly ServerPlan[], { home }: McpOptions = {}): Source {
  return {
    open(publish, host) {
      const servers = plans.flatMap((plan) => {
        const group = { name: plan.name, namespace: namespaceOf(plan.name) };
        if (plan.kind === "unusable") {
          publish({ ...group, state: { kind: "failed", reason: plan.reason }, tools: [] });
          return [];
        }
        const server: Server = new Server(plan, {
          home,
          canElicit: host?.canElicit ?? false,
          onChange: (state, { tools, hasResources, description, instructions }) =>
            publish({
              ...{ ...group, state, description, instructions },
              tools: tools.map((tool) => ({
                ...sourceTool(plan.name, plan.server, tool),
                execute: (args, context) => server.callTool(tool, args, context),
              })),
              resources: hasResources ? resourcesOf(server, plan.server) : undefined,
            }),
        });
        server.start();
        return [server];
      });
      return {
        async close() {
          await Promise.all(servers.map((server) => server.close()));
        },
      };
    },
  };
}

function resourcesOf(server: Server, config: McpServer): ToolGroup["resources"] {
  return Object.fromEntries(
    Object.entries(RESOURCE_METHODS)
      .filter(([tool]) => !["hidden", "model-only"].includes(exposureOf(tool, config)))
      .map(([tool, method]): [string, ResourceRequest] => [
        tool,
        (params, context) => server.read({ method, params }, context),
      ]),
  );
}
