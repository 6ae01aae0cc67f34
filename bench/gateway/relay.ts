// The least that a gateway on the SDK can do: it passes each call on to the server whose command follows.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const IDENTITY = { name: "relay", version: "1.0.0" };
const [command = "", ...args] = process.argv.slice(2);

const client = new Client(IDENTITY);
await client.connect(new StdioClientTransport({ command, args, stderr: "ignore" }));
process.stdin.on("end", () => void client.close());

serveStdio(() => {
  const server = new Server(IDENTITY, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/call", ({ params }) => client.callTool(params));
  return server;
});
