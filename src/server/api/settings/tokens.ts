import { createRoute, z } from "@hono/zod-openapi";
import { LIMITS } from "../../../limits.ts";
import { maySee, type Site } from "../../site.ts";
import type { TokenRecord } from "../../tokens.ts";
import { ApiError, answers, badField, body, createRouter, DONE, type Router } from "../router.ts";
import { MadeToken, NewToken, Tokens } from "./schema.ts";

const ALL = { path: "/tokens", tags: ["Users"] };

const list = createRoute({
  ...ALL,
  method: "get",
  summary: "List tokens",
  responses: answers(Tokens, "Your own, or everyone's for an administrator. The oldest comes first."),
});

const add = createRoute({
  ...ALL,
  method: "post",
  summary: "Make a token",
  description: "Only an administrator can make one for another user.",
  request: { body: body(NewToken) },
  responses: answers(MadeToken, "The token."),
});

const revoke = createRoute({
  ...ALL,
  method: "delete",
  path: "/tokens/{id}",
  summary: "Revoke a token",
  description: "The sign-ins that were made with it end too.",
  request: { params: z.object({ id: z.string() }) },
  responses: DONE,
});

export function tokenRoutes({ tokens, profile, hub }: Site): Router {
  const tell = (user: string): void => hub.publish("settings", {}, (viewer) => maySee(viewer, user));
  return createRouter()
    .openapi(list, async (context) =>
      context.json({ tokens: (await tokens.list()).filter(({ user }) => maySee(context.var.viewer, user)) }, 200),
    )
    .openapi(add, async (context) => {
      const { viewer } = context.var;
      const { user = viewer.user } = context.req.valid("json");
      if (!maySee(viewer, user)) throw new ApiError(403, "Only an administrator can make a token for another user.");
      if (!(await profile.users()).some((known) => known.user === user))
        throw badField("user", "There is no such user.");
      if ((await tokens.list()).filter((token) => token.user === user).length >= LIMITS.userTokens) {
        throw new ApiError(409, `A user can have ${LIMITS.userTokens} tokens. Revoke one first.`);
      }
      const token = await tokens.add(user);
      tell(user);
      return context.json({ ...((await tokens.verify(token)) as TokenRecord), token }, 200);
    })
    .openapi(revoke, async (context) => {
      const token = (await tokens.list()).find(({ id }) => id === context.req.valid("param").id);
      // What was given may be a whole token, so it is not repeated.
      if (!token || !maySee(context.var.viewer, token.user)) throw new ApiError(404, "There is no token with that id.");
      await tokens.revoke(token.id);
      tell(token.user);
      return context.body(null, 204);
    });
}
