import fc from "fast-check";
import { expect, test } from "vitest";
import { expectSameAsNode } from "../../../../test/fixtures/differential.ts";
import { evaluate } from "../../../../test/fixtures/sandbox.ts";

const locale = fc.constantFrom("en-US", "de-DE", "fr", "sv", "cs", "tr", "hi-IN", "ar-EG", "ja-JP", "th");
const some = (choices) =>
  fc.record(Object.fromEntries(Object.entries(choices).map(([name, values]) => [name, fc.constantFrom(...values)])), {
    requiredKeys: [],
  });
const sameForAny = (input, body, numRuns) =>
  fc.assert(
    fc.property(fc.record(input), (value) => expectSameAsNode(body, value)),
    { seed: 6, numRuns },
  );

test("a number is written as its locale writes it", () => {
  expect(evaluate(`return (1234.5).toLocaleString("de-DE")`)).toBe("1.234,5");
});

test.each([
  `return [NaN, -0, -Infinity, 1e21, 12345678901234567890123n].map((n) => n.toLocaleString("en-IN"))`,
  `return ["1234567890123456789.25", null, undefined, "x", { valueOf: () => 5 }, new Date(7)].map(new Intl.NumberFormat("de").format)`,
  `const f = Intl.NumberFormat("en", { style: "currency", currency: "EUR" }); return [f.formatToParts(-5), f.formatRange(3, 5n), f.formatRangeToParts(1, 2), f.resolvedOptions(), f.format === f.format, f instanceof Intl.NumberFormat]`,
  `const f = new Intl.DateTimeFormat("en-GB", { dateStyle: "long", timeZone: "Asia/Tokyo" }); return [f.format(new Date(0)), f.formatToParts(0), f.formatRange(0, 1e9), f.formatRangeToParts(0, 1e9), f.resolvedOptions()]`,
  `return [[1234.5, null, new Date(0), "s", [1e3]].toLocaleString("de", { timeZone: "UTC" }), Float64Array.of(1e3, 0.5).toLocaleString("de")]`,
  `return [new Date(NaN).toLocaleDateString("de"), "i".toLocaleUpperCase("tr"), "I".toLocaleLowerCase(["tr"]), "ß".toLocaleUpperCase("de")]`,
  `const f = new Intl.RelativeTimeFormat("es", { numeric: "auto" }); return [f.format(-1, "day"), f.format(-0, "hours"), f.formatToParts(3, "week")]`,
  `const f = new Intl.ListFormat("en", { type: "disjunction" }); return [f.format(new Set("abc")), f.formatToParts(["a", "b"]), f.format()]`,
  `const p = new Intl.PluralRules("en", { type: "ordinal" }); return [[1, 2, 3, 11].map((n) => p.select(n)), new Intl.PluralRules("sl").selectRange(102, 201), p.resolvedOptions()]`,
  `return [new Intl.DisplayNames("fr", { type: "region" }).of("DE"), typeof new Intl.DisplayNames("en", { type: "language", fallback: "none" }).of("qaa")]`,
  `const l = new Intl.Locale("zh-TW", { hourCycle: "h23" }); return ["" + l, l.language, l.region, typeof l.script, l.numeric, l.maximize().baseName, "" + l.maximize().minimize(), l.weekInfo ?? l.getWeekInfo(), (1e3).toLocaleString(l), (1e3).toLocaleString([l])]`,
  `return [Intl.getCanonicalLocales(["EN-us", "en-US"]), Intl.Collator.supportedLocalesOf(["xx", "de"]), Intl.supportedValuesOf("timeZone")]`,
  `const s = new Intl.Segmenter("en", { granularity: "word" }).segment("Hi, 日本語 👨‍👩‍👧"); return [[...s], s.containing(5), s.containing(99), s.containing(), [...new Intl.Segmenter("en").segment("")]]`,
  `class Money extends Intl.NumberFormat { constructor() { super("de") } } return [new Money().format(1e3), Intl.Collator.name, String(new Intl.Collator()), String(Intl)]`,
  `const o = { maximumFractionDigits: 1 }, first = (0.25).toLocaleString("en", o); o.maximumFractionDigits = 2; return [first, (0.25).toLocaleString("en", o), (0.25).toLocaleString("en", Object.create({ style: "percent" }))]`,
  `const l = ["de"], first = (1e3).toLocaleString(l); l[0] = "en"; return [first, (1e3).toLocaleString(l)]`,
])("as in Node: %s", (body) => {
  expectSameAsNode(body);
});

test.each([
  [`(1).toLocaleString("en_US")`, RangeError],
  ["(1).toLocaleString(null)", TypeError],
  ["(1).toLocaleString([5])", TypeError],
  [`(1).toLocaleString("en", { style: "currency" })`, TypeError],
  [`(1).toLocaleString("en", { maximumFractionDigits: NaN })`, RangeError],
  [`Number.prototype.toLocaleString.call("1")`, TypeError],
  [`new Date(0).toLocaleString("en", { timeZone: "Mars/Olympus" })`, RangeError],
  [`new Date(0).toLocaleDateString("en", { timeStyle: "short" })`, TypeError],
  [`new Intl.DateTimeFormat("en").format("2024-01-01")`, RangeError],
  [`new Intl.DateTimeFormat("en").formatRange(0)`, TypeError],
  [`new Intl.Collator("en", { sensitivity: "loud" })`, RangeError],
  [`new Intl.DisplayNames("en")`, TypeError],
  [`new Intl.ListFormat("en").format([1])`, TypeError],
  [`new Intl.RelativeTimeFormat("en").format(1, "eon")`, RangeError],
  ["new Intl.Locale()", TypeError],
  ["Intl.PluralRules()", TypeError],
  [`"a".localeCompare("b", "?")`, RangeError],
])("%s throws what Node throws", (source, Type) => {
  expect(new Function(source)).toThrow(Type);
  expect(evaluate(`try { ${source} } catch (error) { return error instanceof ${Type.name} }`)).toBe("true");
});

test("any number is formatted as in Node", () => {
  const options = some({
    style: ["currency", "percent", "unit"],
    currency: ["USD", "JPY"],
    unit: ["megabyte"],
    notation: ["compact", "scientific"],
    minimumFractionDigits: [0, 2, "3"],
    maximumFractionDigits: [0, 4],
    useGrouping: [false, "min2"],
  });
  const number = fc.double({ noNaN: true, min: -1e12, max: 1e12 });
  sameForAny(
    { locale, options, number },
    "return attempt(() => input.number.toLocaleString(input.locale, input.options))",
    200,
  );
});

test("any date is formatted as in Node, with the same default fields", () => {
  const choices = {
    weekday: ["long"],
    era: ["short"],
    year: ["2-digit"],
    month: ["short"],
    hour: ["2-digit"],
    minute: ["numeric"],
    dayPeriod: ["long"],
    fractionalSecondDigits: [2],
    hour12: [true, false],
    timeZoneName: ["short"],
    dateStyle: ["medium"],
    timeStyle: ["short"],
  };
  const options = fc
    .subarray(Object.keys(choices), { maxLength: 3 })
    .chain((names) => some(Object.fromEntries(names.map((name) => [name, choices[name]]))));
  const timeZone = fc.constantFrom("UTC", "America/New_York", "Asia/Kathmandu");
  const body = `return ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"].map((method) =>
    attempt(() => new Date(input.seconds * 1000)[method](input.locale, { ...input.options, timeZone: input.timeZone })))`;
  sameForAny({ locale, options, timeZone, seconds: fc.integer() }, body, 200);
});

test("any list sorts as in Node, also when it is long enough to be ranked", () => {
  const word = fc.string({ unit: fc.constantFrom(..."aAäåzZcChHıi019 -é", "e\u0301"), maxLength: 4 });
  const words = fc.array(word, { maxLength: 300, size: "max" });
  const options = some({
    numeric: [true],
    sensitivity: ["base", "accent"],
    caseFirst: ["upper"],
    ignorePunctuation: [true],
  });
  const body = `
    const { locale, options, words } = input, { compare } = new Intl.Collator(locale, options);
    return [
      words.toSorted((a, b) => a.localeCompare(b, locale, options)),
      words.toSorted((a, b) => b.localeCompare(a, "en")),
      words.toSorted(compare),
      words.map((word, at) => [compare(word, words.at(at - 1)), compare(word, word + "x")]),
    ];`;
  sameForAny({ locale, options, words }, body, 30);
});

test.each(["grapheme", "word", "sentence"])(
  "a text of many windows has the same %s segments as in Node",
  (granularity) => {
    const prose = "Dr. Ada paid 3.50 for 👨‍👩‍👧 🇩🇪🇫🇷 tea. 今日は天気がいいですね。ภาษาไทยง่ายนิดเดียว isn't it?\r\n";
    const body = `return Array.from(new Intl.Segmenter("en", { granularity: "${granularity}" }).segment(input), (s) => [s.index, s.isWordLike])`;
    expectSameAsNode(body, prose.repeat(60) + "x".repeat(5000) + prose.repeat(20));
  },
);

test("the default locale and time zone are the script's, also where its locales are unknown", () => {
  const source = `
    const { locale, timeZone } = Intl.DateTimeFormat().resolvedOptions();
    return [locale, timeZone, (1234.5).toLocaleString(), (0.5).toLocaleString("xx"), new Date(0).toLocaleTimeString(),
      "i".toLocaleUpperCase(), "ı".localeCompare("i")].join(" ");`;
  expect(evaluate(source, { locale: "tr-TR", timeZone: "Asia/Tokyo" })).toBe(
    "tr-TR Asia/Tokyo 1.234,5 0,5 09:00:00 İ -1",
  );
  expect(evaluate(source, { locale: "en-GB", timeZone: "UTC" })).toBe("en-GB UTC 1,234.5 0.5 00:00:00 I 1");
});

test("no object of Intl prints as {}", () => {
  const source = `return [new Intl.Locale("de-CH"), new Intl.Segmenter().segment("ab"), new Intl.ListFormat("fr")]`;
  expect(JSON.parse(evaluate(source))).toEqual(["de-CH", ["a", "b"], new Intl.ListFormat("fr").resolvedOptions()]);
});

test.each([
  [`new Intl.ListFormat().format(Array(1e5).fill("a"))`, /^RangeError: .* the limit here is 65536/],
  [`new Intl.Collator(Array(1000).fill("en"))`, /^RangeError: the locales and options .* the limit is 2048/],
  [`"a".localeCompare("a" + "\\u0301\\u0316".repeat(1e5))`, /^RangeError: .* 250 combining marks/],
  [`return new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format("1e-99999999")`, /^0$/],
])("%s stays within bounds", (source, result) => {
  expect(evaluate(source)).toMatch(result);
});
