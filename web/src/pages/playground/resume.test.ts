import { expect, test } from "vitest";
import { resumedBy, withoutResume, withResume } from "./resume.ts";

const LINE = '// @options: {"resume": "c2"}';

test.each([
  ["go()", `${LINE}\ngo()`, "go()"],
  ['// @exec: {"resume":"c1","allow_repeat":["a"]}\ngo()', `${LINE}\ngo()`, "go()"],
  [
    '// @options: {"timeout_ms": 5}\ngo()',
    '// @options: {"timeout_ms": 5, "resume": "c2"}\ngo()',
    '// @options: {"timeout_ms": 5}\ngo()',
  ],
  ["// @options: {oops\ngo()", `${LINE}\n// @options: {oops\ngo()`, "// @options: {oops\ngo()"],
])("the resume line joins the options of %j, and leaves them again", (code, added, removed) => {
  expect(withResume(code, LINE)).toBe(added);
  expect(resumedBy(added)).toBe("c2");
  expect(withoutResume(added)).toBe(removed);
});
