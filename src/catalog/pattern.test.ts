import { expect, test } from "vitest";
import { matches } from "./pattern.ts";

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
