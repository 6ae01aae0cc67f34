// Where the guard misses a pattern, the process that runs these tests aborts.
import { expect, test } from "vitest";
import { evaluate } from "../../../test/fixtures/sandbox.ts";
import { ANY_CALENDAR } from "./date-parts.ts";

/** Splits dates and ranges in many formats. Returns the kinds of result: "parts", or the name of an error. */
function split(locale, calendar) {
  const source = `
    const year = "numeric", day = "numeric", kinds = new Set();
    const formats = [{ dateStyle: "full" }, { dateStyle: "short" }];
    for (const month of ["numeric", "short"]) formats.push({ year, month }, { year, month, day }, { era: "short", year, month, day, weekday: "short" });
    for (const options of formats) {
      const format = new Intl.DateTimeFormat("${locale}", { ...options, calendar: "${calendar}" });
      for (const end of [undefined, 9e7, 4e9, 1e11, -1e14]) {
        try {
          const parts = end ? format.formatRangeToParts(0, end) : format.formatToParts(0);
          kinds.add(parts.length > 0 && "parts");
        } catch (error) { kinds.add(error.name) }
      }
    }
    return kinds;`;
  return JSON.parse(evaluate(source));
}

test.each([
  ["de-CH", "gregory"],
  ["gd", "gregory"],
  ["ksh", "gregory"],
  ["sc", "iso8601"],
  ["gl", "buddhist"],
  ["my", "hebrew"],
])("dates of %s in the %s calendar are split or refused, and the process lives", (locale, calendar) => {
  expect(["parts", "RangeError"]).toEqual(expect.arrayContaining(split(locale, calendar)));
});

test.each(["en-CA", "de-DE", "sv-SE", "ar-EG"])("no Gregorian format of %s is refused", (locale) => {
  expect(split(locale, "gregory")).toEqual(["parts"]);
});

test.each(ANY_CALENDAR)("dates of %s are split in every calendar", (locale) => {
  for (const calendar of Intl.supportedValuesOf("calendar")) expect(split(locale, calendar)).toContain("parts");
});
