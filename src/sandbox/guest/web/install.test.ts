import { expect, test, vi } from "vitest";
import { evaluate, localSandbox, script } from "../../../../test/fixtures/sandbox.ts";
import { Bridge } from "../../bridge.ts";

const ofKind = (effects, kind) => effects.filter((effect) => effect.kind === kind);
const texts = (effects) => ofKind(effects, "text").map(({ text }) => text);

test("a library is loaded once, and only by a script that uses it", () => {
  const library = vi.spyOn(Bridge.prototype, "library");
  evaluate("return [1, 2].map(String)");
  evaluate(`new URL("a:"); new URLSearchParams(); (1).toLocaleString(); "a".localeCompare("b")`);
  expect(library.mock.calls).toEqual([["url"], ["locale"]]);
  library.mockRestore();
});

test("a script can use the names for its own things", () => {
  const source = `
    const URL = "mine"; globalThis.crypto = 1;
    const list = []; list.toLocaleString = () => "own";
    return [URL, crypto, list.toLocaleString(), [1e3].toLocaleString(), String(new URLSearchParams("a=1"))];`;
  expect(evaluate(source)).toBe('["mine",1,"own","1,000","a=1"]');
});

test.each([
  `new URL("nope")`,
  `new URL("a:").href = "nope"`,
  `URL.parse("http://" + "a".repeat(5000))`,
  "new URLSearchParams([1])",
  `new TextDecoder("utf-8", { fatal: true }).decode(Uint8Array.of(255))`,
  "structuredClone({ a: { b: { c: { d: { e: { f: { g: { h: { i: new WeakMap() } } } } } } } } })",
  "crypto.getRandomValues([])",
  `[[1]].toLocaleString("?")`,
  `"a".localeCompare("b", "?")`,
  "new Intl.DateTimeFormat().format(NaN)",
  `[...new Intl.Segmenter().segment("\\u0301".repeat(999))]`,
])("the error of %s has the script's line", (line) => {
  const { outcome } = localSandbox().sandbox.run({ kind: "start", script: script(`let a;\n\n${line};\na = 1`) });
  expect(outcome.faults[0].line).toBe(3);
});

test("what a script made before it was parked works on another sandbox", () => {
  const source = `
    const url = new URL("https://example.com/?a=1"), { format } = new Intl.NumberFormat("de"), decoder = new TextDecoder();
    url.searchParams.append("b", "2");
    decoder.decode(Uint8Array.of(0xe2, 0x82), { stream: true });
    const id = crypto.randomUUID();
    await tools.wait();
    url.searchParams.append("c", "3");
    return [url, format(1234.5), decoder.decode(Uint8Array.of(0xac)), id === crypto.randomUUID(), new Date(0).toLocaleTimeString()];`;
  const [first, second] = [localSandbox(), localSandbox()];
  first.sandbox.run({ kind: "start", script: script(source, { locale: "fr", timeZone: "Europe/Paris" }) });
  second.sandbox.wake(structuredClone(first.sandbox.park()));
  second.sandbox.run({ kind: "resume", inputs: [{ id: 1, kind: "value" }] });
  expect(texts(second.effects)).toEqual(['["https://example.com/?a=1&b=2&c=3","1.234,5","€",false,"01:00:00"]']);
});

test.each([
  ["changes what it asks of the thread", `Array.prototype.toJSON = () => ["", '[["fr"],{}]', 0]`],
  ["sends nothing", "Array.prototype.toJSON = () => undefined"],
  ["replaces what the libraries use", "JSON.stringify = Object.keys = Map = null"],
  ["replaces Intl's methods", `Intl.DateTimeFormat.prototype.resolvedOptions = Intl.DateTimeFormat = () => "mine"`],
])("a script that %s changes nothing for the next", (_, tampering) => {
  evaluate(`new Date(0).toLocaleString("fr"); ${tampering}; new Date(0).toLocaleString("fr"); new URL("a:")`);
  expect(evaluate(`return new Intl.DateTimeFormat("fr").format(0)`)).toBe("01/01/1970");
});

test("a formatter that is given no date reads the script's clock", () => {
  const { sandbox, effects } = localSandbox();
  sandbox.run({ kind: "start", script: script(`return new Intl.DateTimeFormat("en").format()`) });
  const [{ ms }] = ofKind(effects, "tick");
  expect(texts(effects)).toEqual([new Date(ms).toLocaleDateString("en", { timeZone: "UTC" })]);
  expect(evaluate(`Date.now = () => 864e5; return new Intl.DateTimeFormat("en").format()`)).toBe("1/2/1970");
});

test("UUIDs are version 4, distinct, and follow from the seed", () => {
  const draw = (seed) => JSON.parse(evaluate("return Array.from({ length: 50 }, () => crypto.randomUUID())", { seed }));
  for (const id of draw("a")) expect(id).toMatch(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/);
  expect(new Set([...draw("a"), ...draw("b")]).size).toBe(100);
  expect(draw("a")).toEqual(draw("a"));
});

test("getRandomValues fills just its view, and refuses what Node refuses", () => {
  const source = `
    const words = new Uint32Array(4), view = words.subarray(1, 3);
    return [crypto.getRandomValues(view) === view, Array.from(words, Boolean), crypto.getRandomValues(new Uint8Array()).length];`;
  expect(evaluate(source)).toBe("[true,[false,true,true,false],0]");
  expect(evaluate("crypto.getRandomValues(new Float64Array(1))")).toMatch(/^TypeMismatchError/);
  expect(evaluate("crypto.getRandomValues(new Uint8Array(65537))")).toMatch(/^QuotaExceededError/);
});
