import { expect, onTestFinished, test, vi } from "vitest";
import { Follower } from "./follower.ts";

/** A follower whose readings wait until the test answers them, in whatever order it likes against the events. */
function following() {
  const readings = [];
  const fetched = vi
    .spyOn(globalThis, "fetch")
    .mockImplementation((url) => new Promise((resolve) => readings.push({ url, resolve })));
  onTestFinished(() => fetched.mockRestore());
  const follower = new Follower("c");
  const answer = (fields) => {
    const done = new Promise((resolve) => follower.subscribe(resolve));
    readings.at(-1).resolve(Response.json({ from: 0, entries: [], hasEarlier: false, live: {}, ...fields }));
    return done;
  };
  return { follower, readings, answer };
}

const at = (revision) => ({
  live: { reply: { id: "r", revision, parts: [{ type: "text", text: "abcde".slice(0, revision) }] } },
});
const step = (revision) => ({
  replyId: "r",
  revision,
  parts: [{ index: 0, type: "text", keep: revision - 1, text: "abcde"[revision - 1] }],
});
const entries = (...positions) => positions.map((position) => ({ position }));

test("steps that overtake a reading are added to it once, and a gap leads to another reading", async () => {
  const { follower, readings, answer } = following();
  const read = follower.read();
  for (const revision of [1, 2, 3]) follower.take(step(revision));
  await Promise.all([answer(at(1)), read]);
  follower.take(step(3));
  expect([follower.state.detail.live, readings.length]).toEqual([at(3).live, 1]);
  follower.take(step(5));
  expect([follower.state.detail.live, readings.length]).toEqual([at(3).live, 2]);
  await answer(at(5));
  expect(follower.state.detail.live).toEqual(at(5).live);
});

test("later entries join those that are known, unless some lie between or the conversation was cleared", async () => {
  const { follower, readings, answer } = following();
  const after = (fields) => Promise.all([follower.read(), answer(fields)]).then(() => follower.state.detail.entries);
  await after({ entries: entries(0, 1) });
  expect(await after({ entries: entries(2) })).toEqual(entries(0, 1, 2));
  expect(readings.at(-1).url).toMatch(/after=1$/);
  expect(await after({ entries: entries(90), hasEarlier: true })).toEqual(entries(90));
  expect(await after({ entries: entries(91), from: 91 })).toEqual(entries(91));
});
