// Black-box cases for both dialects, written by a model. Each recorded cell is also replayed.
import { describe, expect, test } from "vitest";
import { replay } from "../../src/cells/replay.ts";
import { TOOLS, talk } from "../fixtures/runtime.ts";
import codemodeCases from "./codemode.json" with { type: "json" };
import execCases from "./exec.json" with { type: "json" };

let executions = 0;
export const CASE_TOOLS = TOOLS.map((tool) => ({
  ...tool,
  execute(args, context) {
    executions++;
    return tool.execute(args, context);
  },
}));

function check(output, { output_includes, output_excludes, error_includes = [] }) {
  for (const part of [...output_includes, ...error_includes]) expect(output).toContain(part);
  for (const part of output_excludes) expect(output).not.toContain(part);
}

export function testCases({ runtime, services }) {
async function checkReplay(conversation, cellId) {
  const owner = { conversation: conversation.id, user: undefined };
  const { journal } = await services.storage.cells.load(cellId);
  const before = executions;
  const { outputs, outcome } = await replay(services.pool, journal);
  expect(outcome).toEqual(journal.end.outcome);
  expect(outputs.flatMap(({ text }) => text ?? []).join("\n")).toBe(await services.storage.cells.output(owner, cellId));
  expect(executions).toBe(before);
}

describe("codemode", () => {
  test.for(codemodeCases)("$name", async ({ code, expect: expected }) => {
    const { run, conversation } = await talk(runtime);
    const { status, output, cellId } = await run(code);
    expect(status, output.slice(0, 500)).toBe(expected.ok ? "completed" : "failed");
    check(output, expected);
    if (cellId) await checkReplay(conversation, cellId);
  });
});

describe("exec", () => {
  test.for(execCases)("$name", async ({ steps }) => {
    const { run, wait, conversation } = await talk(runtime, { dialect: "exec" });
    const cells = new Set();
    let running: string | undefined;
    for (const step of steps) {
      let result = await (step.wait ? wait(running, step.wait) : run(step.exec));
      // On a loaded machine, a short window can end before the script has started.
      const awaitsOutput = step.exec?.includes("yield_time_ms") && step.expect.output_includes.length > 0;
      while (awaitsOutput && result.status === "running" && /^(Note: .*)?$/.test(result.body)) {
        result = await wait(result.cellId, { yield_time_ms: 100 });
      }
      const { status, output, cellId } = result;
      expect(status, output.slice(0, 500)).toBe(step.expect.status);
      check(output, step.expect);
      if (status === "running") running = cellId;
      if (cellId) cells.add(cellId);
    }
    await conversation.stop();
    for (const cellId of cells) await checkReplay(conversation, cellId);
  });
});
}
