// Clients from before 2026-07-28 need a session over HTTP, or they could neither cancel a call nor answer a form.
import { randomUUID } from "node:crypto";
import {
  isInitializeRequest,
  type JSONRPCMessage,
  type RequestId,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { LIMITS } from "../limits.ts";
import type { Owner } from "../storage/storage.ts";
import type { Gateway } from "./gateway.ts";
import { ownerOf, refusal } from "./http-request.ts";
import { serverFor } from "./protocol.ts";

export type SessionLimits = Record<"userSessions" | "sessionIdleMs", number>;

interface Session {
  readonly id: string;
  /** Its own conversation, for the requests that name none. */
  readonly owner: Owner;
  readonly transport: SessionTransport;
  readonly expiry: NodeJS.Timeout;
  /** How many streams for notifications it has open. */
  streams: number;
}

class SessionTransport extends WebStandardStreamableHTTPServerTransport {
  /** A form can outlast the call that opened it, and that call's stream. So its withdrawal takes the session's own. */
  override send(message: JSONRPCMessage, options?: { relatedRequestId?: RequestId }): Promise<void> {
    const isWithdrawal = "method" in message && message.method === "notifications/cancelled";
    return super.send(message, isWithdrawal ? undefined : options);
  }
}

export class Sessions {
  /** The least recently used comes first. */
  readonly #open = new Map<string, Session>();

  constructor(
    private readonly gateway: Gateway,
    private readonly limits: SessionLimits = LIMITS,
  ) {}

  async fetch(request: Request, parsedBody: unknown, user: string): Promise<Response> {
    const id = request.headers.get("mcp-session-id");
    if (id === null) {
      if (isInitializeRequest(parsedBody)) return this.#start(request, parsedBody, user);
      if (request.method !== "POST") return refusal(405, "Without a session, only POST is served.", { Allow: "POST" });
      return refusal(400, "The request has no Mcp-Session-Id header. Send a well-formed initialize first.");
    }
    const session = this.#open.get(id);
    // Another user learns nothing, not even that the session exists.
    if (session?.owner.user !== user) return refusal(404, "The session has ended. Send initialize again.");
    this.#touch(session);
    const response = await session.transport.handleRequest(request, { parsedBody });
    if (request.method === "GET" && response.ok) this.#follow(session, request.signal);
    if (request.method === "DELETE" && response.ok) await this.#end(session);
    return response;
  }

  /** No session outlasts the process, so nobody could collect the cells of its own conversation. */
  async stopCells(): Promise<void> {
    await Promise.all([...this.#open.values()].map(({ owner }) => this.gateway.end(owner)));
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open.values()].map((session) => this.#end(session)));
  }

  async #start(request: Request, parsedBody: unknown, user: string): Promise<Response> {
    const own = [...this.#open.values()].filter(({ owner }) => owner.user === user);
    if (own.length >= this.limits.userSessions) {
      // Many clients never end their sessions.
      const oldest = own.find((session) => !this.#isInUse(session));
      if (!oldest) return refusal(429, `This user has ${own.length} sessions in use, which is the limit.`);
      void this.#end(oldest);
    }
    const id = randomUUID();
    // The conversation's id is shown to people and stored, which the session's must not be.
    const owner = { conversation: `session:${randomUUID()}`, user };
    const transport = new SessionTransport({ sessionIdGenerator: () => id });
    const expire = (): void => void (this.#isInUse(session) ? session.expiry.refresh() : this.#end(session));
    const expiry = setTimeout(expire, this.limits.sessionIdleMs).unref();
    const session: Session = { id, owner, transport, expiry, streams: 0 };
    this.#open.set(id, session);
    await serverFor(this.gateway, {
      era: "legacy",
      ownerOf: (context) => ownerOf(context, owner),
      cancelled: (requestId) => transport.closeSSEStream(requestId),
    }).connect(transport);
    const response = await transport.handleRequest(request, { parsedBody });
    if (!response.ok) await this.#end(session);
    return response;
  }

  #isInUse({ streams, owner }: Session): boolean {
    return streams > 0 || this.gateway.isAttended(owner);
  }

  #follow(session: Session, closed: AbortSignal): void {
    if (closed.aborted) return;
    session.streams++;
    closed.addEventListener("abort", () => {
      session.streams--;
      this.#touch(session);
    });
  }

  #touch(session: Session): void {
    if (!this.#open.delete(session.id)) return;
    this.#open.set(session.id, session);
    session.expiry.refresh();
  }

  async #end({ id, owner, transport, expiry }: Session): Promise<void> {
    this.#open.delete(id);
    clearTimeout(expiry);
    await transport.close();
    await this.gateway.end(owner);
  }
}
