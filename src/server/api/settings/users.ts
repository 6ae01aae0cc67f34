import { createRoute } from "@hono/zod-openapi";
import type { Site } from "../../site.ts";
import { answers, createRouter, type Router } from "../router.ts";
import { Users } from "./schema.ts";

const list = createRoute({
  method: "get",
  path: "/users",
  tags: ["Users"],
  summary: "List the users",
  responses: answers(Users, "Those with a token or an entry in the profile, by name."),
});

export function userRoutes({ profile }: Site): Router {
  return createRouter().openapi(list, (context) =>
    context.json({ users: profile.users().map(({ user, role }) => ({ name: user, role })) }, 200),
  );
}
