import { createRoute, z } from "@hono/zod-openapi";
import { answers, createRouter, type Router } from "./router.ts";

export const Session = z.object({ user: z.string(), role: z.enum(["admin", "member"]) }).meta({ id: "Session" });
export type Session = z.infer<typeof Session>;

const show = createRoute({
  method: "get",
  path: "/session",
  tags: ["Session"],
  summary: "Who you are",
  responses: answers(Session, "The user of the token or cookie."),
});

export function sessionRoutes(): Router {
  return createRouter().openapi(show, (context) => context.json(context.get("viewer"), 200));
}
