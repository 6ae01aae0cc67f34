import { expect, test } from "vitest";
import { result, scripted, user } from "../../../test/fixtures/provider-ask.ts";

/** With no finish reason and no usage. */
const streamOf = (...deltas) => ({ events: [...deltas.map((delta) => ({ choices: [{ delta }] })), "[DONE]"] });
const piece = (name, args, more) => ({ tool_calls: [{ function: { name, arguments: args }, ...more }] });

test.each([
  ["no ids or indexes", [piece("f", '{"n"'), piece(undefined, ":1}"), piece("g", '{"n":2}')]],
  ["one index for all", [piece("f", '{"n":1}', { index: 0, id: "a" }), piece("g", '{"n":2}', { index: 0, id: "b" })]],
  [
    "names in every piece",
    [piece("f", '{"n"', { id: "a" }), piece("f", ":1}", { id: "a" }), piece("g", '{"n":2}', { id: "b" })],
  ],
  [
    "objects for arguments",
    [{ tool_calls: [piece("f", { n: 1 }), piece("g", { n: 2 })].flatMap((one) => one.tool_calls) }],
  ],
  [
    "interleaved pieces",
    [piece("f", '{"n"', { index: 1 }), piece("g", '{"n":2}', { index: 2 }), piece(null, ":1}", { index: 1, id: "" })],
  ],
  [
    "nulls",
    [
      piece("f", '{"n":1}', { index: 0 }),
      { tool_calls: [{ index: 0, function: null }] },
      piece("g", '{"n":2}', { index: 1 }),
    ],
  ],
])("calls with %s are told apart", async (_, deltas) => {
  const server = await scripted("chat", streamOf(...deltas));
  expect(await server.ask()).toMatchObject({
    parts: [
      { id: expect.any(String), name: "f", input: { n: 1 } },
      { id: expect.any(String), name: "g", input: { n: 2 } },
    ],
    usage: { totalTokens: 0 },
    cutShort: undefined,
  });
});

test("a server gets back its reasoning details, thought signatures and ids", async () => {
  const detail = (more) => ({ reasoning_details: [{ type: "reasoning.text", index: 0, ...more }] });
  const extras = { id: "functions.wait:0", extra_content: { google: { thought_signature: "s" } } };
  const deltas = [
    detail({ text: "H" }),
    detail({ text: "m." }),
    detail({ signature: "t" }),
    piece("wait", "{}", extras),
  ];
  const server = await scripted("chat", streamOf(...deltas));
  await server.ask([user("Hi"), server.entryOf(await server.ask()), result(extras.id, "ok")]);
  expect(server.requests[1].messages[2]).toMatchObject({
    ...detail({ text: "Hm.", signature: "t" }),
    tool_calls: [extras],
  });
});

test("a stream that finishes with an error gives no reply", async () => {
  const server = await scripted("chat", {
    events: [{ choices: [{ delta: { content: "Hi" }, finish_reason: "error" }] }, "[DONE]"],
  });
  await expect(server.ask()).rejects.toMatchObject({ kind: "unavailable" });
});
