import { describe, expect, test } from "vitest";
import { launch } from "../../../../test/fixtures/cli.ts";
import { start } from "../../../../test/fixtures/runtime.ts";
import { reference } from "../../../../test/fixtures/servers.ts";
import { mcp } from "../index.ts";

// The server takes a port and no host, and does not say which port it got for 0.
const ON_LOOPBACK = `import { Server } from "node:net";
  const { listen } = Server.prototype;
  Server.prototype.listen = function (port) {
    return listen.call(this, Number(port), "127.0.0.1", () => console.log("port " + this.address().port + "."));
  };`;

async function serve(transport, port = "0") {
  const { command, args } = reference("everything", transport);
  const preload = ["--import", `data:text/javascript,${encodeURIComponent(ON_LOOPBACK)}`];
  const server = launch(command, [...preload, ...args], { env: { PORT: port } });
  await expect.poll(() => server.seen.stdout).toMatch(/port \d+\./);
  return { ...server, port: /port (\d+)\./.exec(server.seen.stdout)[1] };
}

describe.each([
  ["streamableHttp", "mcp"],
  ["sse", "sse"],
])("the reference server on %s", (transport, path) => {
  test("is found without a type, gives progress, questions and resources, and may restart", async () => {
    const server = await serve(transport);
    const asked = [];
    const { run, events } = await start(
      {
        sources: [mcp({ all: { url: `http://127.0.0.1:${server.port}/${path}` } })],
        approve: () => true,
        elicit: (request) => asked.push(request) && { action: "accept", content: { name: "Ada" } },
      },
      { id: "c1", user: "u1" },
    );

    const { body } = await run(`
      await tools.mcp__all__trigger_long_running_operation({ duration: 0.1, steps: 2 });
      const answer = await tools.mcp__all__trigger_elicitation_request();
      const { resources } = await tools.list_mcp_resources();
      const { resourceTemplates } = await tools.list_mcp_resource_templates({ server: "all" });
      const read = async (uri) => (await tools.read_mcp_resource({ server: "all", uri })).contents[0].text;
      return [answer.text, await read(resources[0].uri), await read(resourceTemplates[0].uriTemplate.replace(/{.*}/, "7"))];`);

    expect(JSON.parse(body)).toEqual([/Ada/, /Everything/, /Resource 7/].map((text) => expect.stringMatching(text)));
    expect(events.filter(({ type }) => type === "call_progress")).toMatchObject([
      { progress: 1, total: 2, call: { tool: "mcp__all__trigger-long-running-operation" } },
      { progress: 2, total: 2 },
    ]);
    expect(asked).toMatchObject([
      { user: "u1", conversationId: "c1", tool: "mcp__all__trigger-elicitation-request", question: { mode: "form" } },
    ]);

    server.child.kill("SIGKILL");
    await server.ended;
    await serve(transport, server.port);
    expect((await run("return (await tools.mcp__all__get_sum({ a: 2, b: 40 })).text")).body).toContain("42");
  });
});
