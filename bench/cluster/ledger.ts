// The API that the cells write to. It lives in the driver, so it outlasts every failure, and it refuses no repeat.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

export interface Entry {
  key: string;
  receipt: string;
  /** The name of the process that has sent it. */
  sender: string;
  at: number;
}

export const SLOW_MS = 2000;

const operation = (operationId: string) => ({
  operationId,
  parameters: [{ name: "key", in: "query", required: true, schema: { type: "string" } }],
  responses: { 200: { description: "A receipt" } },
});

const DESCRIPTION = JSON.stringify({
  openapi: "3.1.0",
  info: { title: "Ledger", version: "1" },
  paths: {
    "/read": { get: operation("read") },
    "/slow": { get: operation("slow") },
    "/stuck": { get: operation("stuck") },
    "/write": { post: operation("write") },
    "/guarded": { post: operation("guarded") },
  },
});

export type Ledger = Awaited<ReturnType<typeof openLedger>>;

/** A write takes effect at once, and is answered after `writeMs`. */
export async function openLedger(writeMs: number) {
  const entries: Entry[] = [];
  let trap: ((entry: Entry) => Promise<void> | undefined) | undefined;
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url as string, url);
    const [key, receipt] = [searchParams.get("key"), randomUUID()];
    if (pathname === "/stuck") return;
    if (pathname === "/slow") await sleep(SLOW_MS);
    if (key && request.method === "POST") {
      const entry = { key, receipt, sender: String(request.headers["x-sender"]), at: Date.now() };
      entries.push(entry);
      await (trap?.(entry) ?? (writeMs > 0 && sleep(writeMs)));
    }
    response.setHeader("content-type", "application/json").end(key ? JSON.stringify(receipt) : DESCRIPTION);
  });
  // A connection that it closes just as a write is sent on it would be a failure of its own.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    entries,
    /** The keys of config.yaml. Each process has its name in `NODE_NAME`. */
    config: {
      // biome-ignore lint/suspicious/noTemplateCurlyInString: the config's own syntax for a variable
      openapi: { ledger: { spec: url, baseUrl: url, headers: { "x-sender": "${NODE_NAME:-}" } } },
      policy: [{ tool: "openapi__ledger__write", action: "allow" }],
    },
    /** Keeps the next such write in flight, until `answer` is called. */
    hold: (isWanted: (entry: Entry) => boolean) =>
      new Promise<Entry & { answer(): void }>((resolve) => {
        trap = (entry) => {
          if (!isWanted(entry)) return undefined;
          trap = undefined;
          return new Promise((answer) => resolve({ ...entry, answer }));
        };
      }),
    close: () => server.close().closeAllConnections(),
  };
}
