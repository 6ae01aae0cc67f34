import fc from "fast-check";
import { expect, test } from "vitest";
import { expectSameAsNode } from "../../../../test/fixtures/differential.ts";
import { evaluate, localSandbox, script } from "../../../../test/fixtures/sandbox.ts";

const PARTS = ["href", "protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash"];
const SHOW = `const show = (url) => [url.origin, [...url.searchParams], ...${JSON.stringify(PARTS)}.map((p) => url[p])];`;
const text = fc.string({
  unit: fc.constantFrom(..."ab1 +&=?#/:@%~!'(*.\\é😀", "%20", "%ff", "..", "\ud800"),
  maxLength: 6,
});

test.each([
  `return show(new URL("https://ada:pw@BÜCHER.example:443/a/../b c?q=1&q=é#top"))`,
  `return [new URL("../x?y", "https://example.com/a/b/c"), new URL("/x", new URL("http://[::1]:80/"))]`,
  `return ["mailto:a@example.com", "data:text/plain,a b", "file:///C:/a", "git+ssh://h/p"].map((u) => show(new URL(u)))`,
  `return [URL.canParse("x"), URL.canParse("x", "http://a"), URL.canParse("a:", "x"), URL.canParse(null)]`,
  `return [URL.parse("x"), URL.parse("x", "http://a"), URL.parse("a:b") instanceof URL]`,
  `try { new URL("x", "y") } catch (e) { return [e instanceof TypeError, e.code, e.input, e.base] }`,
  `const u = new URL("http://a/?x=1"), p = u.searchParams; u.href = "http://b/?y=2"; p.append("z", 3); return [u, p === u.searchParams]`,
  `const u = new URL("http://a/?x=a%20b~"); u.searchParams.get("x"); return [u.href, (u.searchParams.sort(), u.href)]`,
  `const u = new URL("http://a/"); u.search = new URLSearchParams({ a: "b c" }); return [u + "", String(u), { u }]`,
  `class Link extends URL { get secure() { return this.protocol === "https:" } } return new Link("https://a").secure`,
  `return [URL.name, URLSearchParams.name, Object.prototype.toString.call(new URL("a:")), Object.keys(new URL("a:"))]`,
  `return [{ a: 1, b: [2, 3], c: null, d: undefined }, [["a", 1]], new Map([["k", "v"]]), "??a", 5].map((i) => "" + new URLSearchParams(i))`,
  `return [[["a"]], ["ab"], [["a", 1, 2]], { a: Symbol() }].map((i) => attempt(() => "" + new URLSearchParams(i)))`,
  `const a = new URLSearchParams("x=1"), b = new URLSearchParams(a); b.append("y", 2); return ["" + a, "" + b]`,
  `const p = new URLSearchParams("a=1&b=2&c=3"), seen = []; for (const [k] of p) { seen.push(k); p.delete(k) } return [seen, "" + p]`,
  `const p = new URLSearchParams("a=1&b=2"), seen = []; p.forEach((v, k) => seen.push(k + v)); return [seen, [...p.keys()], [...p.values()], Object.fromEntries(p)]`,
  `const p = new URLSearchParams(); return [attempt(() => p.append("a")), attempt(() => p.get()), attempt(() => p.forEach())]`,
])("as in Node: %s", (body) => {
  expectSameAsNode(SHOW + body);
});

test("any series of changes leaves a URL and its searchParams as in Node", () => {
  const value = fc.oneof(text, fc.constantFrom("https", "8080", "example.org:81", "ws://h/p?k=v", "?a=1&a=2"));
  const step = fc.oneof(
    fc.tuple(fc.constant("part"), fc.constantFrom(...PARTS), value),
    fc.tuple(
      fc.constantFrom("append", "set", "delete", "has", "get", "getAll", "sort"),
      fc.constantFrom("a", "b", "é"),
      text,
    ),
    fc.tuple(fc.constantFrom("delete", "has", "show"), fc.constantFrom("a", "b")),
  );
  const body = `${SHOW}
    const url = new URL(input.start), params = url.searchParams;
    const results = input.steps.map(([action, ...args]) => attempt(() =>
      action === "part" ? (url[args[0]] = args[1]) : action === "show" ? show(url) : params[action](...args)));
    return [results, show(url), params.size, String(params)];`;
  const start = fc.constantFrom("https://u:p@example.com:8/a/b?a=1&b=2&a=3#h", "file:///x", "app://h/p?b", "data:x");
  fc.assert(
    fc.property(fc.record({ start, steps: fc.array(step, { maxLength: 12 }) }), (input) =>
      expectSameAsNode(body, input),
    ),
    { seed: 1, numRuns: 300 },
  );
});

test("any query is read and written as in Node", () => {
  const body = "return input.map((q) => [[...new URLSearchParams(q)], String(new URLSearchParams([[q, q]]))])";
  fc.assert(
    fc.property(fc.array(fc.oneof(text, fc.string({ unit: "binary" }))), (input) => expectSameAsNode(body, input)),
    { seed: 2, numRuns: 100 },
  );
});

test("a URL and its searchParams are readable in output and in a tool's arguments", () => {
  const made = `const url = new URL("https://example.com/?a=1&a=b c"), query = url.searchParams;`;
  expect(evaluate(`${made} text(query); return [url, query.keys()]`)).toBe(
    '"a=1&a=b+c"\n["https://example.com/?a=1&a=b%20c",["a","a"]]',
  );
  const { sandbox, effects } = localSandbox();
  sandbox.run({ kind: "start", script: script(`${made} await tools.get({ url, query })`) });
  expect(JSON.parse(effects.at(-1).args)).toEqual({ url: "https://example.com/?a=1&a=b%20c", query: "a=1&a=b+c" });
});

test.each([
  [`new URL("/orders")`, 'TypeError: Invalid URL: "/orders"'],
  [`new URL("http://a/" + "x".repeat(5e6))`, /^RangeError: .* the limit here is 4194304/],
  [`new URL("ht\\ntp:" + "é".repeat(5000))`, /^RangeError: the URL's host has 5000 characters/],
  [`new URL("blob:http://" + "é".repeat(5000))`, /^RangeError: the URL's host has 5000 characters/],
  [`new URL("http://a").hostname = "é".repeat(5000)`, /^RangeError: the URL's host has 5000 characters/],
  [`return new URL("data:," + "x".repeat(1e6)).pathname.length`, "1000001"],
])("%s gives %s", (source, result) => {
  expect(evaluate(source)).toMatch(result);
});
