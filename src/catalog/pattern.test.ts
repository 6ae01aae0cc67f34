import fc from "fast-check";
import { expect, test } from "vitest";
import { matches, mayStartWith } from "./pattern.ts";

test.each([
  ["refund", "refund", true],
  ["refund", "refund_all", false],
  ["refund", "no_refund", false],
  ["db.drop", "db_drop", false],
  ["refund*", "refund", true],
  ["*_all", "refund_all", true],
  ["a*b*c", "a-b-c", true],
  ["a*b*c", "a-c-b", false],
  ["ab*ba", "aba", false],
])("whether %s fits %s is %s", (pattern, name, expected) => {
  expect(matches(pattern, name)).toBe(expected);
});

test("any pattern fits the names that its regular expression does, and may start as they do", () => {
  const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
  const property = fc.property(text("a", ".", "*", "*"), text("a", "a", ".", "*"), fc.nat(6), (pattern, name, cut) => {
    const fits = new RegExp(`^${pattern.replaceAll(".", "\\.").replaceAll("*", ".*")}$`).test(name);
    expect(matches(pattern, name)).toBe(fits);
    if (fits) expect(mayStartWith(pattern, name.slice(0, cut))).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
