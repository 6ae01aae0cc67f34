import type { Source } from "../../catalog/source.ts";
import { Connection } from "./connection.ts";
import type { McpOptions, ServerPlan } from "./plan.ts";
import { Redactor } from "./redactor.ts";
import { StdioLink } from "./stdio/link.ts";
import { namespaceOf, sourceTool } from "./tools.ts";

export function serverSource(plans: readonly ServerPlan[], _options: McpOptions = {}): Source {
  return {
    open(publish) {
      const connections = plans.flatMap((plan) => {
        const group = { name: plan.name, namespace: namespaceOf(plan.name) };
        if (plan.kind !== "stdio") {
          const reason = plan.kind === "http" ? "only stdio servers are supported" : plan.reason;
          publish({ ...group, state: { kind: "failed", reason }, tools: [] });
          return [];
        }
        publish({ ...group, state: { kind: "connecting" }, tools: [] });
        const redactor = new Redactor(plan.secrets);
        const connection: Connection = new Connection({
          name: plan.name,
          link: new StdioLink(plan.server, redactor),
          redactor,
          onChange: ({ tools, ...rest }) =>
            publish({
              ...group,
              ...rest,
              tools: tools.map((tool) => sourceTool(plan.name, plan.server, tool, connection)),
            }),
        });
        return [connection];
      });
      return {
        async close() {
          await Promise.all(connections.map((connection) => connection.close()));
        },
      };
    },
  };
}
