import fc from "fast-check";
import { expect, test } from "vitest";
import { expectSameAsNode } from "../../../../test/fixtures/differential.ts";
import { evaluate } from "../../../../test/fixtures/sandbox.ts";

test.each([
  `const a = { list: [] }; a.list.push(a, a.list); const b = clone(a); return [b !== a, b.list[0] === b, b.list[1] === b.list]`,
  `const key = {}, b = clone({ key, map: new Map([[key, new Set([key, 1n])]]) }); return [...b.map.get(b.key)].map((v) => v === b.key || typeof v)`,
  `const b = clone([new Date(5), new Date(NaN), /a/giy]); return [b[0].getTime(), String(b[1]), String(b[2])]`,
  `const a = [1, , 3, ,]; a.extra = 4; const b = clone(a); return [b.length, Object.keys(b)]`,
  `const b = clone([-0, NaN, undefined, Object(1n), Object("s"), Object(false)]); return b.map((v) => [typeof v, String(v), Object.is(v, -0)])`,
  `const m = new ArrayBuffer(8), b = clone([new Uint8Array(m, 2, 4), new DataView(m, 1), new Float32Array(m)]); b[0][0] = 7; return [b[1].getUint8(1), b[2].length, b[0].byteOffset, new Uint8Array(m)[2]]`,
  `const a = Object.assign(new RangeError("no", { cause: { n: 1 } }), { code: 5 }), b = clone(a); return [b instanceof RangeError, b.message, b.cause, b.code, b.stack === a.stack]`,
  `class Mine extends Error { name = "Mine" } const b = clone(new Mine("x")); return [b.name, b.message, b instanceof Mine]`,
  `class P { x = 1; get y() { return 2 } } const b = clone([new P(), { get z() { return 3 }, [Symbol()]: 1 }, Object.create(null)]); return [b, b[0] instanceof P, Reflect.ownKeys(b[1])]`,
  `const b = clone(JSON.parse('{"__proto__": {"x": 1}}')); return [b.x, Object.keys(b)]`,
  `return [() => 1, Symbol(), { f() {} }, Promise.resolve(), new WeakMap(), [].values(), new Intl.Collator()].map((v) => attempt(() => clone(v)))`,
  `const a = Uint8Array.of(1, 2), b = clone(a, { transfer: [a.buffer] }); return [a.length, [...b]]`,
  "return [attempt(() => clone()), clone(null), clone(undefined), clone('s')]",
])("as in Node: %s", (body) => {
  expectSameAsNode(`const clone = structuredClone; ${body}`);
});

test("any JSON value is copied whole, and shares no object with its source", () => {
  const body = `
    const objects = (v) => (v && typeof v === "object" ? [v, ...Object.values(v).flatMap(objects)] : []);
    const copy = structuredClone(input);
    return [copy, objects(copy).some((object) => objects(input).includes(object))];`;
  fc.assert(
    fc.property(fc.jsonValue(), (input) => expectSameAsNode(body, input)),
    { seed: 5, numRuns: 200 },
  );
});

test("depth is no limit", () => {
  const source = `
    let list = null, depth = 0;
    for (let i = 0; i < 20000; i++) list = { next: list };
    for (let node = structuredClone(list); node; node = node.next) depth++;
    return depth;`;
  expect(evaluate(source)).toBe("20000");
});

test("a URL is refused, not emptied", () => {
  expect(evaluate(`structuredClone({ at: new URL("a:b") })`)).toBe("DataCloneError: #<URL> could not be cloned.");
});
