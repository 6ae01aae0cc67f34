import { createRoute, z } from "@hono/zod-openapi";
import type { Cookies } from "../cookies.ts";
import { ApiError, answers, createRouter, DONE, type Router } from "./router.ts";

export const Session = z.object({ user: z.string(), role: z.enum(["admin", "member"]) }).meta({ id: "Session" });
export type Session = z.infer<typeof Session>;

const SESSION = { path: "/session", tags: ["Session"] };

const show = createRoute({
  ...SESSION,
  method: "get",
  summary: "Who you are",
  responses: answers(Session, "The user of the token or cookie."),
});

const signIn = createRoute({
  ...SESSION,
  method: "post",
  summary: "Sign a browser in",
  description: "Sets a cookie that stands for the bearer token, and ends with it.",
  security: [{ token: [] }],
  responses: answers(Session, "The user of the token."),
});

const signOut = createRoute({
  ...SESSION,
  method: "delete",
  summary: "Sign a browser out",
  description: "Ends the cookie's sign-in. A token is not revoked.",
  responses: DONE,
});

export function sessionRoutes(cookies: Cookies): Router {
  return createRouter()
    .openapi(show, (context) => context.json(context.var.viewer, 200))
    .openapi(signIn, async (context) => {
      const { viewer, tokenId } = context.var;
      // A cookie that could make another would never expire.
      if (tokenId === undefined) throw new ApiError(403, 'Signing in takes the header "Authorization: Bearer TOKEN".');
      const objection = context.req.header("origin") && cookies.objection(context);
      if (objection) throw new ApiError(403, objection);
      await cookies.signIn(context, viewer.user, tokenId);
      return context.json(viewer, 200);
    })
    .openapi(signOut, async (context) => {
      await cookies.signOut(context);
      return context.body(null, 204);
    });
}
