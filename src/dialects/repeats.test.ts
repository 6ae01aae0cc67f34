import { expect, test } from "vitest";
import { shared, talk } from "../../test/fixtures/runtime.ts";

const inputSchema = { type: "object", properties: { size: { enum: ["s", "m"] } }, required: ["size"] };
const { runtime } = await shared({ tools: [{ name: "order", inputSchema, execute: () => 1 }] });
const CALLS = "Array.from({ length: 20 }, () => tools.order({}))";
const signatures = (text) => text.split("tools.order(args").length - 1;

test.each([
  ["settled results", `return Promise.allSettled(${CALLS})`],
  ["a loop that logs", `for (const call of ${CALLS}) await call.catch(console.error)`],
  ["a loop that prints", `for (const call of ${CALLS}) await call.catch((error) => text(error.message))`],
  ["an AggregateError", `await Promise.any(${CALLS})`],
  ["rejections that nothing awaited", `${CALLS}; await tools.order({ size: "s" })`],
  ["an error thrown after others were caught", `await Promise.allSettled(${CALLS}); await tools.order({})`],
])("the model reads a signature once in %s", async (_, code) => {
  expect(signatures((await (await talk(runtime)).run(code)).body)).toBe(1);
});

test("each failure stays in the output, and loadOutput has each signature", async () => {
  const { run } = await talk(runtime);
  const { body, cellId } = await run(`return Promise.allSettled(${CALLS})`);
  expect(JSON.parse(body).map(({ reason }) => reason.message.split("\n")[0])).toEqual(
    Array(20).fill("Invalid arguments for order:"),
  );
  expect(signatures((await run(`return loadOutput("${cellId}")`)).body)).toBe(20);
});
