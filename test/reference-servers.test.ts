import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createRuntime } from "toolcell";
import { mcp } from "toolcell/mcp";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { BASELINE, launch } from "./fixtures/cli.ts";
import { talk } from "./fixtures/runtime.ts";
import { fixture, processWatch, ROOT, reference } from "./fixtures/servers.ts";

const folder = realpathSync(mkdtempSync(join(tmpdir(), "toolcell-test-")));
writeFileSync(join(folder, "crates.json"), '{"crates":[{"kg":4}],"note":"größe"}');

const LIVE = {
  files: reference("filesystem", folder),
  memory: { ...reference("memory"), env: { MEMORY_FILE_PATH: join(folder, "memory.jsonl") } },
  everything: reference("everything"),
};
const runtime = await createRuntime({ sources: [mcp({ dead: fixture("crash"), ...LIVE })] });
afterAll(async () => {
  await runtime.close();
  rmSync(folder, { recursive: true });
});

/** The live servers, each behind a shell that records its process id and then becomes it. */
function watched(env) {
  const record = ["-c", 'echo $$ >> "$PID_FILE"; exec "$@"', "sh"];
  return Object.fromEntries(
    Object.entries(LIVE).map(([name, server]) => [
      name,
      { command: "sh", args: [...record, server.command, ...server.args], env: { ...server.env, ...env } },
    ]),
  );
}

test("a dead server is named with its reason, beside the live ones", async () => {
  expect(await runtime.sources()).toMatchObject([
    { name: "dead", status: "failed", tools: 0, error: expect.stringContaining("it exited with code 3") },
    ...Object.keys(LIVE).map((name) => ({ name, status: "ready" })),
  ]);
});

describe.each(["codemode", "exec"])("in %s", (dialect) => {
  const run = async (code) => (await talk(runtime, { dialect })).run(code);

  test("one script calls three servers at once, and reads .text and .data", async () => {
    const { body, calls } = await run(`
      const entities = [{ name: "${dialect}", entityType: "dialect", observations: ["ran"] }];
      await tools.mcp__memory__create_entities({ entities });
      const [file, graph, sum] = await Promise.all([
        tools.mcp__files__read_text_file({ path: "crates.json" }),
        tools.mcp__memory__open_nodes({ names: ["${dialect}"] }),
        tools.mcp__everything__get_sum({ a: 2, b: 40 }),
      ]);
      text([JSON.parse(file.text).note, graph.data.entities[0].observations, sum.data]);`);

    expect(JSON.parse(body)).toEqual(["größe", ["ran"], expect.stringContaining("42")]);
    expect(calls.map(({ status }) => status)).toEqual(["done", "done", "done", "done"]);
    expect(calls[3].tool).toBe("mcp__everything__get-sum");
  });

  test(".data is the structured content, else the parsed text, and neither accessor is printed", async () => {
    const { body } = await run(`
      const file = await tools.mcp__files__read_text_file({ path: "crates.json" });
      const env = await tools.mcp__everything__get_env();
      text([file.data === file.structuredContent, "structuredContent" in env, env.data.PATH, Object.keys(file)]);`);
    expect(JSON.parse(body)).toEqual([true, false, process.env.PATH, ["content", "structuredContent"]]);
  });

  test("an isError result resolves and is noted, and its .text throws", async () => {
    const read = 'const result = await tools.mcp__files__read_text_file({ path: "none.txt" });\n';
    expect(await run(`${read}text(result.isError)`)).toMatchObject({
      status: "completed",
      body: expect.stringMatching(/^true\nNote: 1 call resolved with isError: mcp__files__read_text_file/),
      calls: [{ status: "failed" }],
    });
    expect(await run(`${read}text(result.text)`)).toMatchObject({
      status: "failed",
      body: expect.stringMatching(/Error: ENOENT.*2 \| text\(result\.text\)/s),
    });
  });

  test("an image reaches the model as an image", async () => {
    const { content } = await run(`const { content } = await tools.mcp__everything__get_tiny_image();
      image(content.find(({ type }) => type === "image"));`);
    const images = content.filter(({ type }) => type === "image");
    expect(images).toEqual([{ type: "image", mimeType: "image/png", data: expect.stringMatching(/^iVBOR/) }]);
  });

  test("bad arguments are refused with the field and the signature", async () => {
    const { body } = await run('await tools.mcp__everything__get_sum({ a: 1, b: "two" })');
    expect(body).toMatch(/Invalid arguments.*\bb\b.*Signature: tools\.mcp__everything__get_sum\(/s);
  });

  test("by default a call that only adds runs, and one that may destroy is denied", async () => {
    const { status, body } = await run(`await tools.mcp__files__create_directory({ path: "${dialect}" });
      await tools.mcp__files__write_file({ path: "${dialect}/a.txt", content: "a" });`);
    expect(status).toBe("failed");
    expect(body).toContain('{ tool: "mcp__files__write_file", action: "allow" }');
    expect([existsSync(join(folder, dialect)), existsSync(join(folder, dialect, "a.txt"))]).toEqual([true, false]);
  });

  test("a tool of the dead server says why it is missing", async () => {
    expect((await run("await tools.mcp__dead__echo()")).body).toMatch(/"dead".*exited with code 3/s);
  });

  test("a runtime that is left open lets its host exit, and takes its servers along", async () => {
    const { env, started, running } = processWatch();
    const code = "ALL_TOOLS; text((await tools.mcp__everything__echo({ message: 'hi' })).text)";
    const args = [BASELINE, join(ROOT, "test/fixtures/idle-host.mjs"), JSON.stringify(watched(env)), dialect, code];

    expect(await launch(process.execPath, args).ended).toEqual({ code: 0, stdout: "Echo: hi\n", stderr: "" });
    await started(3);
    await expect.poll(running).toEqual([]);
  });
});

test("an approved write runs, and close ends every server while a call is open", async () => {
  const { env, running } = processWatch();
  const asked = [];
  const approve = ({ tool }) => asked.push(tool) > 0;
  const own = await createRuntime({ sources: [mcp(watched(env))], approve });
  onTestFinished(() => own.close());
  await own.sources();
  const { run } = await talk(own, { dialect: "exec" });

  const { status } = await run(`await tools.mcp__files__write_file({ path: "approved.txt", content: "yes" });
    const long = tools.mcp__everything__trigger_long_running_operation({ duration: 600, steps: 1 });
    await tools.mcp__everything__echo({ message: "sent" });
    await yield_control();
    await long;`);

  expect([status, asked, running().length]).toEqual(["running", ["mcp__files__write_file"], 3]);
  expect(readFileSync(join(folder, "approved.txt"), "utf8")).toBe("yes");
  await own.close();
  expect(running()).toEqual([]);
});

test("a call that reports progress outlasts several windows, and the next runs between turns, each once", async () => {
  const { call, wait, events } = await talk(runtime, { dialect: "exec" });
  const code = `text((await tools.mcp__everything__trigger_long_running_operation({ duration: 1, steps: 4 })).text);
    text((await tools.mcp__everything__echo({ message: "second" })).text)`;
  const { cellId } = await call("exec", { code, yield_time_ms: 0 });
  expect(await wait(cellId, { yield_time_ms: 0 })).toMatchObject({ body: expect.stringContaining("to wait longer") });
  await expect.poll(() => events.at(-1)).toMatchObject({ type: "cell_ended" });
  expect(events.some(({ type }) => type === "call_progress")).toBe(true);
  expect(await wait(cellId)).toMatchObject({
    status: "completed",
    body: expect.stringMatching(/completed.*second/s),
    calls: [{ status: "done" }, { status: "done" }],
  });
});
