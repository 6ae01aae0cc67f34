// The built command, as a process of its own, against a scripted provider.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { NO_TERMINAL } from "./fixtures/cli.ts";
import { agentSpace, KEY, onPty } from "./fixtures/screen.ts";

const GRAMMAR = [{ id: "one", compat: { supportsOpenAIGrammarTools: true } }];
const SLEEP = "echo $$ >> pids; touch started; exec sleep 60";

/** The commands that have started, once there is one. */
async function sleepers(folder) {
  await expect.poll(() => existsSync(join(folder, "started"))).toBe(true);
  return readFileSync(join(folder, "pids"), "utf8").trim().split("\n");
}

const isAlive = (pid) => /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", pid]).stdout.toString());

test.each([
  ["codemode", "function", { api: "openai-responses" }],
  ["codemode", "custom", { api: "openai-responses", models: GRAMMAR }],
  ["exec", "function", { api: "openai-responses", code_mode: true }],
  ["exec", "custom", { api: "openai-responses", code_mode: true, models: GRAMMAR }],
  ["codemode", "function", { api: "openai-chat" }],
  ["codemode", undefined, { api: "anthropic-messages" }],
])("-p runs a script through %s, declared as %s, on %j", async (tool, type, settings) => {
  const code = `const notes = await tools.read({ path: "notes.txt" });\ntext(notes.includes("secret") ? "found" : "missing")`;
  const turns = [{ text: "Looking.", calls: [[tool, { code }]] }, { text: "It is there." }];
  const { folder, toolcell, model } = await agentSpace(turns, { settings, files: { "notes.txt": "a secret word" } });
  const config = readFileSync(join(folder, "config.yaml"));
  const { stderr, ...rest } = await toolcell(["-p", "Is it there?", "--tools", "-bash"]);

  expect(rest).toEqual({ code: 0, stdout: "It is there.\n" });
  expect(stderr).toMatch(/Looking\..*✓ read notes\.txt.*→ found.*--resume [\da-f-]{36}\n$/s);
  expect(model.requests[0].tools.find((each) => (each.function ?? each).name === tool).type).toBe(type);
  expect(model.results()).toMatchObject([{ text: expect.stringMatching(/^Script completed.*found/s) }]);
  expect(JSON.stringify(model.requests)).not.toContain("a secret word");
  expect(readFileSync(join(folder, "config.yaml"))).toEqual(config);
});

test("a conversation that is killed in a call resumes with a valid history, and the call is not repeated", async () => {
  const code = `await tools.bash({ command: ${JSON.stringify(SLEEP)} })`;
  const settings = { api: "anthropic-messages" };
  const { start, inProcess, folder, model } = await agentSpace([{ calls: [["codemode", { code }]] }], { settings });
  const { child, ended } = start(["-p", "Go", "--yes"]);
  const [pid] = await sleepers(folder);
  child.kill("SIGKILL");
  await ended;
  if (isAlive(pid)) process.kill(Number(pid), "SIGKILL");

  const [id] = (await inProcess(["conversations"])).stdout.split(" ");
  expect(await inProcess(["-p", "What happened?", "--yes", "--resume", id])).toMatchObject({
    code: 0,
    stdout: "Done.\n",
  });
  expect(model.refusals).toEqual([]);
  expect(model.results()).toMatchObject([{ id: "call_1", text: expect.stringMatching(/unknown/) }]);
  expect(await sleepers(folder)).toEqual([pid]);
});

test("Ctrl-C ends -p with 130, and its command with it", async () => {
  const { start, folder } = await agentSpace([{ calls: [["bash", { command: SLEEP }]] }]);
  const { child, ended } = start(["-p", "Go", "--yes", "--json"]);
  const pids = await sleepers(folder);
  child.kill("SIGINT");
  const { code, stdout } = await ended;
  expect([code, JSON.parse(stdout).status, pids.filter(isAlive)]).toEqual([130, "stopped", []]);
});

describe.skipIf(NO_TERMINAL)("on a pseudo-terminal (needs `script` from util-linux)", () => {
  const AFTER = 'echo "exit $?"; stty -a | grep -ow -e -icanon -e icanon';

  test("a conversation asks, runs, stops and exits, and leaves the terminal as it was", async () => {
    const code = `text((await tools.bash({ command: "printf 'hi\\\\033]0;owned\\\\007'" })).output)`;
    const turns = [{ calls: [["exec", { code }]] }, { text: "Said hi." }, { calls: [["exec", { code: "for (;;);" }]] }];
    const space = await agentSpace(turns, { settings: { code_mode: true } });
    const { type, shows, answer, titles, terminal } = onPty(space, `toolcell --tools +grep; ${AFTER}`);
    await shows("/help");
    type("Say hi\r");
    await answer("Allow?", "y");
    await shows(/✓ bash printf.*→ hi\\u001b.*Said hi\./s);
    type("Spin\r");
    await shows("│ for (;;);");
    type(KEY.ctrlC);
    await shows("Stopped.");
    type(KEY.ctrlD);
    await shows(/To go on: toolcell --resume \w{8}\nexit 0\nicanon$/);
    expect([titles, terminal.modes.bracketedPasteMode]).toEqual([[], false]);
  });

  test("SIGTERM ends the command that runs, and restores the terminal", async () => {
    const space = await agentSpace([{ calls: [["bash", { command: SLEEP }]] }]);
    const { type, shows } = onPty(space, `sh -c 'echo $$ > own; exec "$@"' sh toolcell --yes; ${AFTER}`);
    await shows("/help");
    type("Go\r");
    const pids = await sleepers(space.folder);
    process.kill(Number(readFileSync(join(space.folder, "own"), "utf8")), "SIGTERM");
    await shows(/Stopped\..*exit 143\nicanon$/s);
    expect(pids.filter(isAlive)).toEqual([]);
  });

  test("a terminal that closes ends the program and its command", async () => {
    const space = await agentSpace([{ calls: [["bash", { command: SLEEP }]] }]);
    const { type, shows, child } = onPty(space, "echo $$ > own; exec toolcell --yes");
    await shows("/help");
    type("Go\r");
    const pids = [...(await sleepers(space.folder)), readFileSync(join(space.folder, "own"), "utf8").trim()];
    child.kill("SIGKILL");
    await expect.poll(() => pids.filter(isAlive)).toEqual([]);
  });
});
