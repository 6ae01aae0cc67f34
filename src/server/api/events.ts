import { createRoute, z } from "@hono/zod-openapi";
import { streamSSE } from "hono/streaming";
import type { HubEvent } from "../hub.ts";
import type { Site } from "../site.ts";
import { createRouter, type Router } from "./router.ts";

const stream = createRoute({
  method: "get",
  path: "/events",
  tags: ["Events"],
  summary: "Follow what happens",
  description:
    "Server-sent events, each with JSON of a `type`. With `Last-Event-ID` the stream goes on after that event. It starts with `resync` if it cannot, and else with `ready`.",
  request: { query: z.object({ after: z.string().optional().describe("As `Last-Event-ID`, which wins.") }) },
  responses: { 200: { description: "The stream.", content: { "text/event-stream": { schema: z.string() } } } },
});

export function eventRoutes({ hub }: Site): Router {
  return createRouter().openapi(stream, (context) =>
    streamSSE(context, async (sse) => {
      const viewer = context.get("viewer");
      const last = context.req.header("last-event-id") ?? context.req.valid("query").after;
      const missed = last === undefined ? undefined : hub.since(last);
      const write = ({ id, type, data }: Omit<HubEvent, "isFor">): void =>
        void sse.writeSSE({ id, data: `{"type":"${type}","data":${data}}` });
      const send = (event: HubEvent): void => (event.isFor(viewer) ? write(event) : undefined);
      missed?.forEach(send);
      write({ id: hub.cursor, type: missed ? "ready" : "resync", data: "{}" });
      const leave = hub.listen(send);
      await new Promise<void>((resolve) => sse.onAbort(resolve));
      leave();
    }),
  );
}
