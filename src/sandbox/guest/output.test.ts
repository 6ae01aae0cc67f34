import { expect, test } from "vitest";
import { shared, TOOLS, talk } from "../../../test/fixtures/runtime.ts";

const picture = { type: "image", data: "QUJD".repeat(500), mimeType: "image/png" };
const { runtime } = await shared({
  tools: [
    ...TOOLS,
    { name: "toJSON", execute: () => "ran" },
    { name: "shot", resultKind: "mcp", execute: () => ({ content: [picture], structuredContent: { all: [picture] } }) },
    { name: "page", resultKind: "mcp", execute: () => ({ content: [{ type: "text", text: "[1]" }] }) },
  ],
});
const run = async (code) => (await talk(runtime)).run(code);
const logged = async (code) => (await run(code)).body.split("\n").slice(1, -1);

test("tools prints as its names, and runs none of them", async () => {
  const { body, calls } = await run("return tools");
  expect(body).toBe('["echo","fail","sleep","toJSON","shot","page"]');
  expect(calls).toEqual([]);
  expect((await run("return tools.toJSON()")).body).toBe("ran");
});

test("an MCP result is its text where a string is needed, and whole where it is printed", async () => {
  const { body } = await run(`const page = await tools.page(); return ["got " + page, JSON.parse(page), page]`);
  expect(JSON.parse(body)).toEqual(["got [1]", [1], { content: [{ type: "text", text: "[1]" }] }]);
});

test("the console shows a value with a cycle or a BigInt, and repeats a shared part", async () => {
  const code = `const part = { n: 1n }, whole = { a: part, b: part, set: new Set() };
    whole.set.add(whole);
    console.log(whole)`;
  expect(await logged(code)).toEqual(['{"a":{"n":"1n"},"b":{"n":"1n"},"set":["[Circular]"]}']);
});

test("the console groups, counts, asserts and times", async () => {
  const code = `console.time("t"); console.group("g"); console.count(); console.count(); console.groupEnd();
    console.assert(true, "fine"); console.assert(false, "bad", 1); console.timeEnd("t"); console.timeEnd("u")`;
  expect(await logged(code)).toEqual([
    "g",
    "default: 1",
    "default: 2",
    "Assertion failed: bad 1",
    expect.stringMatching(/^t: \d+ms$/),
    "u: no such timer",
  ]);
});

test("an image of an MCP result is never printed as base64, and stays whole for every other use", async () => {
  const { body, calls } = await run(`const shot = await tools.shot();
    text(shot); console.log(shot.data); await tools.echo(shot.content[0]);
    return JSON.stringify(shot.content[0]).length`);
  expect(body).toContain("[2000 characters of base64: pass this block to image()]");
  expect(body).not.toContain("QUJD");
  expect(body).toContain(String(JSON.stringify(picture).length));
  expect(calls[1].args).toEqual(picture);
});

test("image() of a whole result says how to pick the block", async () => {
  expect((await run("image(await tools.shot())")).body).toContain("result.content.find(");
});
