import fc from "fast-check";
import { expect, test } from "vitest";
import { expectSameAsNode } from "../../../../test/fixtures/differential.ts";
import { evaluate } from "../../../../test/fixtures/sandbox.ts";

test.each([
  `const e = new TextEncoder(); return [e.encoding, [...e.encode()], [...e.encode(12)], [...e.encode("\\0é😀\\ud800")]]`,
  `return ["UTF8", " latin1 ", "utf-16", "sjis", "nope", ""].map((l) => attempt(() => new TextDecoder(l).encoding))`,
  `const d = new TextDecoder("utf-8", { fatal: 1 }); return [d.fatal, d.ignoreBOM, attempt(() => d.decode(Uint8Array.of(255))), d.decode(Uint8Array.of(65))]`,
  `const b = Uint8Array.of(97, 98, 99, 100), d = new TextDecoder(); return [b.buffer, b.subarray(1, 3), new DataView(b.buffer, 2), undefined, "ab", [97]].map((i) => attempt(() => d.decode(i)))`,
  `const b = Uint8Array.of(239, 187, 191, 239, 187, 191, 65); return [false, true].map((ignoreBOM) => new TextDecoder("utf-8", { ignoreBOM }).decode(b))`,
  `const d = new TextDecoder("utf-16le"); return [255, 254, 65, 0, 255, 254].map((b) => d.decode(Uint8Array.of(b), { stream: true })).join("")`,
  `const d = new TextDecoder("iso-2022-jp"); return [27, 36, 66, 36, 34, 27, 40, 66].map((b) => d.decode(Uint8Array.of(b), { stream: true })).join("") + d.decode()`,
  `return [btoa("é"), atob(" aG k="), attempt(() => btoa("€")), attempt(() => atob("*"))]`,
  `return new TextDecoder().decode(Uint8Array.from(atob("5pel5pys6Kqe"), (c) => c.charCodeAt(0)))`,
])("as in Node: %s", (body) => {
  expectSameAsNode(body);
});

test("any text is encoded as in Node, also into a buffer that is too small", () => {
  const body = `
    const encoder = new TextEncoder(), target = new Uint8Array(input.room);
    return [[...encoder.encode(input.text)], encoder.encodeInto(input.text, target), [...target]];`;
  const text = fc.string({ unit: fc.constantFrom("a", "%", "\0", "ж", "€", "😀", "\udc00") });
  fc.assert(
    fc.property(fc.record({ text, room: fc.nat(24) }), (input) => expectSameAsNode(body, input)),
    { seed: 3, numRuns: 200 },
  );
});

test.each(["utf-8", "utf-16le", "utf-16be", "shift_jis", "euc-kr", "gb18030", "big5", "koi8-r"])(
  "any stream of %s is decoded as in Node",
  (label) => {
    const body = `
      const decoder = new TextDecoder("${label}", { fatal: input.fatal });
      return attempt(() => input.chunks.map((c) => decoder.decode(new Uint8Array(c), { stream: true })).join("") + decoder.decode());`;
    const byte = fc.constantFrom(0x41, 0x30, 0x81, 0x82, 0x98, 0x9f, 0xac, 0xc3, 0xd8, 0xdc, 0xe2, 0xf0);
    const chunks = fc.array(fc.array(byte, { maxLength: 4 }), { maxLength: 6 });
    fc.assert(
      fc.property(fc.record({ chunks, fatal: fc.boolean() }), (input) => expectSameAsNode(body, input)),
      { seed: 4, numRuns: 100 },
    );
  },
);

test("windows-1252 has its euro sign", () => {
  expect(evaluate(`return new TextDecoder("windows-1252").decode(Uint8Array.of(0x80, 0xe9))`)).toBe("€é");
});

test("megabytes of text make the round trip, with characters across the pieces", () => {
  const source = `
    const text = "a" + "😀".repeat(1_500_000), bytes = new TextEncoder().encode(text);
    return [bytes.length, new TextDecoder("utf-8", { fatal: true }).decode(bytes) === text];`;
  expect(evaluate(source)).toBe("[6000001,true]");
});
