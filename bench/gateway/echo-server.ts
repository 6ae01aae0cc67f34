// A server on the SDK with one tool, on stdio or, with the argument "http", on loopback. The reference servers have no
// HTTP mode that stays on loopback.
import { serve } from "@hono/node-server";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const TOOL = { inputSchema: z.object({ message: z.string() }), annotations: { readOnlyHint: true } };

function echoServer(): McpServer {
  const server = new McpServer({ name: "echo", version: "1.0.0" });
  server.registerTool("echo", TOOL, ({ message }) => ({ content: [{ type: "text", text: message }] }));
  return server;
}

if (process.argv[2] === "http") {
  const handler = createMcpHandler(echoServer);
  const options = { fetch: (request: Request) => handler.fetch(request), hostname: "127.0.0.1", port: 0 };
  serve(options, ({ port }) => console.log(`http://127.0.0.1:${port}/mcp`));
} else {
  serveStdio(echoServer);
}
