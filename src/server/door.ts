// Who has sent a request. Nothing of it is cached, so a revoked token or a changed role holds from the next request on.
import type { HttpBindings } from "@hono/node-server";
import type { Context, MiddlewareHandler } from "hono";
import { LRUCache } from "lru-cache";
import type { LIMITS } from "../limits.ts";
import { Cookies } from "./cookies.ts";
import { Rate } from "./rate.ts";
import { refuse, tooMany } from "./refusal.ts";
import type { Site, Viewer } from "./site.ts";
import type { Tokens } from "./tokens.ts";

export type DoorLimits = Record<keyof typeof LIMITS & `${string}PerMinute`, number>;

export type Env = {
  Bindings: HttpBindings;
  Variables: {
    viewer: Viewer;
    /** Of the bearer token. A request with a cookie has none. */
    tokenId: string | undefined;
    /** For a response that lasts: the viewer as they are now, or nothing once the token or sign-in has ended. */
    recheck(): Viewer | undefined;
  };
};

interface DoorOptions {
  tokens: Pick<Tokens, "verify">;
  site?: Site | undefined;
  publicUrl?: URL | undefined;
  limits: DoorLimits;
}

export class Door {
  /** A server that has only the gateway has none. */
  readonly cookies: Cookies | undefined;
  readonly #rates: Record<"api" | "gateway" | "failures", Rate>;
  /** A client that keeps sending its revoked token is not guessing, and should go on hearing the cause. */
  readonly #wrong = new LRUCache<string, true>({ max: 1000 });

  constructor(private readonly options: DoorOptions) {
    const { site, publicUrl, limits } = options;
    this.cookies = site && new Cookies(site.tokens.signIns, publicUrl);
    this.#rates = {
      api: new Rate(limits.apiRequestsPerMinute),
      gateway: new Rate(limits.gatewayRequestsPerMinute),
      failures: new Rate(limits.failedSignInsPerMinute),
    };
  }

  readonly admit: MiddlewareHandler<Env> = async (context, next) => {
    const isGateway = context.req.path === "/mcp";
    const token = /^Bearer +(\S+)$/i.exec(context.req.header("authorization") ?? "")?.[1];
    const secret = token === undefined && !isGateway ? this.cookies?.read(context) : undefined;
    const identify = () => (token === undefined ? this.#byCookie(secret) : this.#byToken(token));
    await this.options.site?.profile.refresh();
    const known = identify();
    if (!known) return this.slowDown(context, token) ?? unauthorized(context, token, secret);
    const objection = secret !== undefined && this.cookies?.objection(context);
    if (objection) return refuse(context, 403, objection);

    const rate = this.#rates[isGateway ? "gateway" : "api"];
    const seconds = rate.take(known.viewer.user);
    if (seconds) return tooMany(context, `A user can make ${rate.perMinute} requests a minute.`, seconds);
    context.set("viewer", known.viewer);
    context.set("tokenId", known.tokenId);
    context.set("recheck", () => identify()?.viewer);
    return next();
  };

  /** Counts a wrong token or code. A right one always passes, or one client could lock out all who share its address. */
  slowDown(context: Context<Env>, wrong: string | undefined): Response | undefined {
    if (wrong === undefined || this.#wrong.has(wrong)) return undefined;
    const seconds = this.#rates.failures.take(context.env.incoming.socket.remoteAddress ?? "");
    if (seconds) return tooMany(context, "Too many wrong tokens or links have come from this address.", seconds);
    this.#wrong.set(wrong, true);
    return undefined;
  }

  #byToken(token: string): { viewer: Viewer; tokenId?: string } | undefined {
    const record = this.options.tokens.verify(token);
    return record && { viewer: this.#viewer(record.user), tokenId: record.id };
  }

  #byCookie(secret: string | undefined): { viewer: Viewer; tokenId?: string } | undefined {
    const tokens = this.options.site?.tokens;
    const signIn = secret === undefined ? undefined : tokens?.signIns.find(secret);
    if (!signIn) return undefined;
    const viewer = this.#viewer(signIn.user);
    // A link is for an administrator, so its sign-in ends when the user is one no more.
    const holds = signIn.tokenId === undefined ? viewer.role === "admin" : tokens?.has(signIn.tokenId);
    return holds ? { viewer } : undefined;
  }

  #viewer(user: string): Viewer {
    return { user, role: this.options.site?.profile.roleOf(user) ?? "member" };
  }
}

function unauthorized(context: Context, token: string | undefined, secret: string | undefined): Response {
  const challenge = { "WWW-Authenticate": `Bearer realm="toolcell"${token ? ', error="invalid_token"' : ""}` };
  if (secret !== undefined) return refuse(context, 401, "The sign-in has ended. Sign in again.", challenge);
  const problem = token ? "The token is unknown or revoked." : 'Send the header "Authorization: Bearer TOKEN".';
  return refuse(context, 401, `${problem} "toolcell tokens --add USER" makes one.`, challenge);
}
