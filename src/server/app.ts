import { hostHeaderValidationResponse, originValidationResponse } from "@modelcontextprotocol/server";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import type { Caller, HttpGateway } from "../gateway/http.ts";
import { refusal } from "../gateway/http-request.ts";
import { LIMITS } from "../limits.ts";
import { createApi } from "./api/index.ts";
import { createPages } from "./pages.ts";
import type { Site, Viewer } from "./site.ts";
import type { Tokens } from "./tokens.ts";

export interface AppOptions {
  mcp: HttpGateway;
  tokens: Pick<Tokens, "verify">;
  /** Without it, there is only the gateway. */
  site?: Site | undefined;
  /** The names under which the server is reached. Any other is a web page's attempt to pass for it. */
  hostnames: string[];
  isStopping(): boolean;
}

type Env = { Variables: { caller: Caller; viewer: Viewer } };

/** The checks come in order, and a route gets all that stand above it. So a new route at the end is closed by default. */
export function createApp({ mcp, tokens, site, hostnames, isStopping }: AppOptions): Hono<Env> {
  const app = new Hono<Env>();

  app.use(async ({ req }, next) => {
    const foreign = hostHeaderValidationResponse(req.raw, hostnames) ?? originValidationResponse(req.raw, hostnames);
    if (foreign) return foreign;
    return isStopping() ? refusal(503, "The server is stopping.", { Connection: "close" }) : next();
  });

  app.get("/healthz", (context) => context.json({ status: "ok" }));
  if (site) app.route("/", createPages());

  app.use(async (context, next) => {
    const token = /^Bearer +(\S+)$/i.exec(context.req.header("authorization") ?? "")?.[1];
    const record = token === undefined ? undefined : tokens.verify(token);
    if (!record) return unauthorized(token !== undefined);
    context.set("caller", { user: record.user, tokenId: record.id });
    context.set("viewer", { user: record.user, role: site?.profile.roleOf(record.user) ?? "member" });
    return next();
  });

  const tooLarge = `The body is larger than ${LIMITS.requestBytes} bytes.`;
  // The rest of the body is not read, so the connection can carry no other request.
  app.post(
    "*",
    bodyLimit({ maxSize: LIMITS.requestBytes, onError: () => refusal(413, tooLarge, { Connection: "close" }) }),
  );

  app.all("/mcp", (context) => mcp.fetch(context.req.raw, context.get("caller")));
  if (site) app.route("/api", createApi(site));

  app.notFound(() => refusal(404, "There is nothing here. The gateway is at /mcp."));
  return app;
}

function unauthorized(hasToken: boolean): Response {
  const problem = hasToken ? "The token is unknown or revoked." : 'Send the header "Authorization: Bearer TOKEN".';
  const challenge = `Bearer realm="toolcell"${hasToken ? ', error="invalid_token"' : ""}`;
  return refusal(401, `${problem} "toolcell tokens --add USER" makes one.`, { "WWW-Authenticate": challenge });
}
