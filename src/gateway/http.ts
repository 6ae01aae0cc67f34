import {
  type AuthInfo,
  createMcpHandler,
  isLegacyRequest,
  type McpHttpHandler,
  PARSE_ERROR,
} from "@modelcontextprotocol/server";
import type { Gateway } from "./gateway.ts";
import { depthProblem, ownerOf, refusal } from "./http-request.ts";
import { serverFor } from "./protocol.ts";
import { type SessionLimits, Sessions } from "./sessions.ts";

/** Who has sent a request, as the server has established it. */
export interface Caller {
  readonly user: string;
  /** The id of the credential. A client with no session that names no conversation gets one for it. */
  readonly tokenId: string;
}

/** The gateway's route, for old and new clients. The server around it authenticates, and bounds the body. */
export class HttpGateway {
  readonly #modern: McpHttpHandler;
  readonly #sessions: Sessions;

  constructor(
    private readonly gateway: Gateway,
    limits?: SessionLimits,
  ) {
    const announceTools = (): void => this.#modern.notify.toolsChanged();
    this.#sessions = new Sessions(gateway, limits);
    this.#modern = createMcpHandler(
      ({ authInfo }) => {
        const { user, tokenId } = (authInfo as AuthInfo).extra as unknown as Caller;
        const usual = { conversation: `token:${tokenId}`, user };
        return serverFor(gateway, { era: "modern", ownerOf: (context) => ownerOf(context, usual), announceTools });
      },
      { legacy: "reject" },
    );
    gateway.listeners.add(announceTools);
  }

  async fetch(request: Request, caller: Caller): Promise<Response> {
    let parsedBody: unknown;
    try {
      const text = request.method === "POST" ? await request.text() : undefined;
      const tooDeep = text && depthProblem(text);
      if (tooDeep) return refusal(400, tooDeep, {}, PARSE_ERROR);
      if (text !== undefined) parsedBody = JSON.parse(text);
    } catch {
      return refusal(400, "The body is not JSON.", {}, PARSE_ERROR);
    }
    if (await isLegacyRequest(request, parsedBody)) return this.#sessions.fetch(request, parsedBody, caller.user);
    const authInfo = { token: "", clientId: caller.tokenId, scopes: [], extra: { ...caller } };
    return this.#modern.fetch(request, { parsedBody, authInfo });
  }

  /** The runtime closes before the streams do, so that each call under way is told how its cell stands. */
  async close(): Promise<void> {
    await this.#sessions.stopCells();
    await this.gateway.close();
    await new Promise(setImmediate);
    await Promise.all([this.#sessions.close(), this.#modern.close()]);
  }
}
