import fc from "fast-check";
import { expect, test } from "vitest";
import { Drafts, openCallIn } from "./draft.ts";

test.each([
  ['await tools.bash({ command: "echo (', "bash"],
  ["await tools.write({ content: `a ${await tools.read({ path", "read"],
  ["await tools.write({ content: f(await tools.read({})), path: g(", "write"],
  ['tools["get-sum"]({ a', "get-sum"],
  ["models.classify(model, ", "models.classify"],
  ['await tools.read({}); // tools.bash(\ntext("tools.edit(', undefined],
  ["await tools.rea", undefined],
])("in %j the open call is %s", (code, name) => {
  expect(openCallIn(code)).toBe(name);
});

test("a script inside JSON is read as far as it has come, wherever the pieces are cut", () => {
  const property = fc.property(fc.string({ unit: "grapheme" }), fc.integer({ min: 1, max: 9 }), (code, size) => {
    const json = JSON.stringify({ inputs: { code: "other" }, code });
    const drafts = new Drafts("exec");
    let seen = "";
    for (let at = 0; at < json.length; at += size) {
      seen = drafts.add({ index: 0, name: "exec", text: json.slice(at, at + size), raw: false }).code;
      expect(code.startsWith(seen)).toBe(true);
    }
    expect(seen).toBe(code);
  });
  fc.assert(property, { seed: 1 });
});

test("a long script is not read again for each piece", () => {
  const drafts = new Drafts("exec");
  const reads = Array.from({ length: 20_000 }, () => drafts.add({ index: 0, name: "exec", text: "a\n", raw: true }));
  expect(reads.filter(Boolean).length).toBeLessThan(1000);
});
