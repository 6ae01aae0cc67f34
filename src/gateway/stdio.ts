import { randomUUID } from "node:crypto";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { LIMITS } from "../limits.ts";
import type { Gateway } from "./gateway.ts";
import { serverFor } from "./protocol.ts";

/** Serves one client on stdin and stdout, as one conversation. Resolves when the client has gone or `signal` aborts. */
export async function serveOnStdio(
  gateway: Gateway,
  signal: AbortSignal,
  warn: (problem: string) => void,
): Promise<void> {
  const owner = { conversation: `stdio:${randomUUID()}`, user: undefined };
  const transport = new StdioServerTransport(undefined, undefined, { maxBufferSize: LIMITS.clientMessageBytes });
  const connection = serveStdio(
    ({ era }) => serverFor(gateway, { era, ownerOf: () => owner, maxResultBytes: LIMITS.stdioResultBytes }),
    {
      transport,
      // The SDK's words for a malformed message are pages of schema.
      onerror: (error) => warn(error.name === "ZodError" ? "A line from the client is not JSON-RPC." : error.message),
    },
  );
  await new Promise<void>((resolve) => {
    // The SDK has taken this callback, and has no other way to tell of the end.
    const { onclose } = transport;
    transport.onclose = () => resolve(onclose?.());
    signal.addEventListener("abort", () => resolve());
    if (signal.aborted) resolve();
  });
  await connection.close();
  await gateway.end(owner);
}
