import { expect, test } from "vitest";
import { workspace } from "../../../test/fixtures/cli.ts";
import { fixture } from "../../../test/fixtures/servers.ts";

const warningsOf = (stderr) =>
  Array.from(stderr.matchAll(/rule for "(.*?)" in .* no tool\. (.*)/g), (match) => match.slice(1));

test.each([[["tools"]], [["run"]]])("%s warns of the rules that match no tool, and of no other", async (args) => {
  const mcpServers = {
    s: { ...fixture(), toolExposure: { hang: "hidden" } },
    off: { ...fixture(), disabled: true },
    dead: fixture("crash"),
  };
  const deny = [
    "mcp__s__wrte",
    "write",
    "mcp__t__*",
    "mcp__s__die",
    "mcp__s__hang",
    "mcp__s__add_note",
    "mcp__off__a",
    "mcp__dead__*",
  ];
  const policy = [...deny.map((tool) => ({ tool, action: "deny" })), { tool: "mcp__s__add_note", action: "allow" }];
  const { code, stderr } = await workspace({ "config.yaml": { mcpServers, policy } }).inProcess(
    args,
    "return ALL_TOOLS.length",
  );
  expect(code).toBe(0);
  expect(warningsOf(stderr)).toEqual([
    ["mcp__s__wrte", 'Did you mean "mcp__s__write"?'],
    ["write", 'Did you mean "mcp__s__write"?'],
    ["mcp__t__*", "Names look like mcp__SERVER__TOOL."],
    ["mcp__s__add_note", 'Did you mean "mcp__s__add-note"?'],
  ]);
});

test("a run that ends before a server has connected warns only of rules that cannot be about that server", async () => {
  const policy = ["mcp__mute__a", "*_a", "mcp__*", "bash"].map((tool) => ({ tool, action: "deny" }));
  const { inProcess } = workspace({ "config.yaml": { mcpServers: { mute: fixture("mute") }, policy } });
  expect(warningsOf((await inProcess(["run"], "return 1")).stderr).map(([tool]) => tool)).toEqual(["bash"]);
});
