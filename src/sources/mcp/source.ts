import type { Source } from "../../catalog/source.ts";
import type { McpOptions, ServerPlan } from "./plan.ts";
import { Server } from "./server.ts";
import { namespaceOf, sourceTool } from "./tools.ts";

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
          onChange: (state, { tools, description, instructions }) =>
            publish({
              ...{ ...group, state, description, instructions },
              tools: tools.map((tool) => ({
                ...sourceTool(plan.name, plan.server, tool),
                execute: (args, context) => server.callTool(tool, args, context),
              })),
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
