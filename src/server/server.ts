import { once } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import { getRequestListener } from "@hono/node-server";
import { localhostAllowedHostnames } from "@modelcontextprotocol/server";
import type { Gateway } from "../gateway/gateway.ts";
import { HttpGateway } from "../gateway/http.ts";
import type { SessionLimits } from "../gateway/sessions.ts";
import { createApp } from "./app.ts";
import type { Site } from "./site.ts";
import type { Tokens } from "./tokens.ts";

/** How long the last responses have to reach slow clients. */
const DRAIN_MS = 1000;
const EVERY_ADDRESS = ["0.0.0.0", "[::]"];

export interface ServerOptions {
  gateway: Gateway;
  tokens: Pick<Tokens, "verify">;
  site?: Site;
  host: string;
  /** 0 picks a free one. */
  port: number;
  limits?: SessionLimits;
}

export interface RunningServer {
  /** With no path. */
  readonly url: string;
  /** Takes no more work, and closes the gateway too. */
  close(): Promise<void>;
}

/** Rejects with the system's error if it cannot listen. The gateway is then left open. */
export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const { gateway, tokens, site, host, port, limits } = options;
  let closing: Promise<void> | undefined;
  const mcp = new HttpGateway(gateway, limits);
  const app = createApp({ mcp, tokens, site, hostnames: hostnamesOf(host), isStopping: () => closing !== undefined });
  const server = createServer(getRequestListener(app.fetch));
  await once(server.listen(port, host), "listening");

  const close = async (): Promise<void> => {
    const closed = once(server.close(), "close");
    await site?.agent.close();
    await mcp.close();
    // A connection turns idle when its last response is out, which no event tells.
    const sweep = setInterval(() => server.closeIdleConnections(), 10);
    const cut = setTimeout(() => server.closeAllConnections(), DRAIN_MS);
    await closed;
    clearInterval(sweep);
    clearTimeout(cut);
  };
  const name = EVERY_ADDRESS.includes(inUrl(host)) ? "localhost" : inUrl(host);
  return {
    url: `http://${name}:${(server.address() as AddressInfo).port}`,
    close() {
      closing ??= close();
      return closing;
    },
  };
}

function hostnamesOf(host: string): string[] {
  const addresses = (): string[] => Object.values(networkInterfaces()).flatMap((own = []) => own.map((a) => a.address));
  const own = EVERY_ADDRESS.includes(inUrl(host)) ? [hostname(), ...addresses()] : [host];
  return [...localhostAllowedHostnames(), ...own.map(inUrl)];
}

function inUrl(host: string): string {
  return isIPv6(host) ? `[${host}]` : host;
}
