import { expect, test } from "vitest";
import { codemode, kindsOf, sharedAgent } from "../../test/fixtures/agent.ts";

const { converse } = await sharedAgent();
const FULL = { input: 9000, output: 50 };
const OVERFLOW = { status: 400, error: { code: "context_length_exceeded", message: "The context is too long." } };

test("near the limit the model reads a summary and the new message, and the store stays", async () => {
  const turns = [
    codemode('store("orders", 7)'),
    { text: "Old words.", usage: FULL },
    { text: "The gist." },
    codemode('return load("orders")'),
  ];
  const { chat, server, sent, all } = await converse("small", turns);
  await chat.send("Old question");
  await chat.send("New question");
  expect(server.requests[2].tools).toBeUndefined();
  expect(sent(2)).toMatch(/Old question.*Old words/);
  expect(sent(3)).toMatch(/The gist.*stored keys: \\"orders\\".*New question/);
  expect(sent(3)).not.toMatch(/Old question|Old words/);
  expect(server.results().at(-1).text).toMatch(/\n7$/);
  expect(
    all("text")
      .map(({ text }) => text)
      .join(""),
  ).toBe("Old words.Done.");
  expect([chat.entries[0].text, kindsOf(chat).filter((kind) => kind === "summary").length]).toEqual([
    "Old question",
    1,
  ]);
});

test("in the middle of a turn, the task and the latest results are passed on word for word", async () => {
  const { chat, sent } = await converse("small", [{ ...codemode("return 6 * 7"), usage: FULL }, { text: "The gist." }]);
  expect((await chat.send("The exact task")).status).toBe("completed");
  expect(sent()).toMatch(/The gist.*The exact task.*6 \* 7.*42/);
});

test("a request that the provider finds too long is made once more, after a summary that is cut until it fits", async () => {
  const turns = [{ text: "word ".repeat(4000) }, OVERFLOW, OVERFLOW, { text: "The gist." }, { text: "Fits." }];
  const { chat, sent } = await converse("small", turns);
  await chat.send("Talk");
  expect((await chat.send("More")).text).toBe("Fits.");
  expect(sent(3).length).toBeLessThan(0.6 * sent(2).length);
});

test("a message that is too long by itself fails its own turn, and not the next", async () => {
  const { chat, sent } = await converse("small", [OVERFLOW, OVERFLOW, { text: "The gist." }]);
  expect((await chat.send("huge ".repeat(20_000))).status).toBe("failed");
  expect((await chat.send("Never mind")).status).toBe("completed");
  expect(sent()).toMatch(/The gist.*Never mind/);
  expect(sent()).not.toContain("huge");
});

test("a summary that fails or is empty replaces nothing", async () => {
  const { chat, sent } = await converse("small", [{ text: "Old words." }, { text: " " }]);
  await expect(chat.compact()).rejects.toThrow("nothing to compact");
  await chat.send("Talk");
  expect(await chat.compact()).toMatchObject({ status: "failed", text: expect.stringContaining("no summary") });
  await chat.send("More");
  expect(sent()).toContain("Old words.");
});

test("long results give way, so that no message drops out of what is summarised", async () => {
  const step = { calls: Array(6).fill(["echo", { word: "filler ".repeat(100) }]) };
  const { chat, sent } = await converse("small", [step, {}, step, {}, step, {}, step, {}]);
  for (const rule of [1, 2, 3, 4]) await chat.send(`Rule ${rule}`);
  await chat.compact();
  expect(sent()).toMatch(/<transcript>.*Rule 1.*Rule 2.*Rule 3.*Rule 4/);
});

test("a message that comes during a summary is read next, and a summary that breaks off says so", async () => {
  const summary = () => {
    void chat.send("Wait, not that");
    return { text: "The gi", stop: "limit" };
  };
  const { chat, sent } = await converse("small", [{ text: "Old words.", usage: FULL }, summary]);
  for (const text of ["Talk", "More"]) await chat.send(text);
  expect(sent(2)).toMatch(/The gi.*breaks off.*More.*Wait, not that/);
});
