// In a cluster, each front end that gets a request of a session has a transport for it. What is not a request, or the
// response to one, may be meant for any of them, so all get it.
import { randomUUID } from "node:crypto";
import {
  type JSONRPCMessage,
  type RequestId,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";

const CANCELLED = "notifications/cancelled";

export type Direction = "from_client" | "to_client";

export class SessionTransport extends WebStandardStreamableHTTPServerTransport {
  /** Each transport counts its own requests, and a client must be able to tell them apart. */
  readonly #prefix = `${randomUUID().slice(0, 8)}-`;

  constructor(
    id: string,
    private readonly share: ((direction: Direction, message: JSONRPCMessage) => void) | undefined,
  ) {
    super({ sessionIdGenerator: () => id });
  }

  /** The server has set `onmessage` by now. */
  override async start(): Promise<void> {
    const { share, onmessage } = this;
    if (share) {
      this.#deliver = (message) => onmessage?.(message);
      this.onmessage = (message, extra) => {
        if ("method" in message && message.method !== CANCELLED) return onmessage?.(message, extra);
        share("from_client", message);
        this.hear("from_client", message);
      };
    }
    await super.start();
  }

  /** A form can outlast the call that opened it, and that call's stream. So its withdrawal takes the session's own. */
  override send(message: JSONRPCMessage, options?: { relatedRequestId?: RequestId }): Promise<void> {
    if (!("method" in message)) return super.send(message, options);
    const nameOf = (id: unknown): RequestId => (this.share ? `${this.#prefix}${id}` : (id as RequestId));
    if ("id" in message) return super.send({ ...message, id: nameOf(message.id) }, options);
    const isWithdrawal = message.method === CANCELLED;
    if (!isWithdrawal && options?.relatedRequestId !== undefined) return super.send(message, options);
    const { params } = message;
    const named = isWithdrawal ? { ...message, params: { ...params, requestId: nameOf(params?.requestId) } } : message;
    this.share?.("to_client", named);
    return super.send(named);
  }

  hear(direction: Direction, message: JSONRPCMessage): void {
    if (direction === "to_client") void super.send(message);
    else if ("method" in message) this.#deliver(message);
    else if (typeof message.id === "string" && message.id.startsWith(this.#prefix)) {
      this.#deliver({ ...message, id: Number(message.id.slice(this.#prefix.length)) });
    }
  }

  #deliver = (_: JSONRPCMessage): void => {};
}
