import fc from "fast-check";
import { expect, test } from "vitest";
import { evaluate, RULES } from "../../test/fixtures/sandbox.ts";
import { scriptFrames } from "./wrap.ts";

const holds = (...parts) => fc.assert(fc.property(...parts), { seed: 5, numRuns: 200 });
const AsyncFunction = (async () => {}).constructor;

const TOKENS = `{ } } ( ) [ ] ; ; , : = => < > ? . ... / * \` \${ ' " \\ // /* */ #! @ <!-- 1 a a $script async await function
  function* class return throw const let export export default import from as type enum interface declare namespace é 😀`;
const soup = fc
  .array(fc.constantFrom(...TOKENS.split(/\s+/), "\n", "\r", "\u2028", "\0", "\ud800"), { maxLength: 12 })
  .map((tokens) => tokens.join(" "));

test("any text is run or is called a syntax error, and no text runs outside the wrapper", () => {
  const source = fc.tuple(soup, fc.constantFrom("", "}", "}}", "})"), soup, fc.constantFrom("", "{", "function a() {"));
  holds(source, ([before, closing, after, opening]) => {
    expect(evaluate(before + after)).not.toMatch(/^InternalError/);
    if (closing) expect(evaluate(`text(1) ${closing}\ntext(2); ${after}\n${opening}`)).toMatch(/^SyntaxError/);
  });
});

/** Each statement as a model may write it, and as plain JavaScript. `N` makes its names distinct. */
const STATEMENTS = [
  ["out.push(N < out.length, out.length > 0);"],
  ["out.push(`export default ${N}\n`, /export|:/.source);"],
  ["// export default N"],
  ["const aN: Array<\nnumber> = [N]; out.push(aN);", "out.push([N]);"],
  ["interface AN {\n a: 1 }", ""],
  ["enum EN {\n A = N,\n B }\nout.push(EN.B);", "out.push(N + 1);"],
  ["export const aN = out.push(N);", "out.push(N);"],
  ["export\nfunction fN() {\n return N }\nout.push(fN());", "out.push(N);"],
  ["export type TN = 1;", ""],
  ["export {\n out as outN };", ""],
];
const DEFAULTS = [
  [""],
  ["export default out.push(-1);", "out.push(-1);"],
  ["export /* default */ default\n{ a: out.push(-1) };", "out.push(-1);"],
  ["export default function () {}\n[-1].map((n) => out.push(n));", "out.push(-1);"],
  ["export default class A {}\nout.push(A.name);", "out.push('A');"],
];

test("types and exports change neither what a script does nor its line numbers", async () => {
  const statements = fc.array(fc.constantFrom(...STATEMENTS), { maxLength: 5 });
  const property = fc.asyncProperty(statements, fc.constantFrom(...DEFAULTS), async (chosen, last) => {
    const [written, plain] = [0, -1].map((side) =>
      [...chosen, last].map((forms, n) => forms.at(side).replaceAll("N", n)).join("\n"),
    );
    const line = written.split("\n").length + 2;
    const got = evaluate(`const out = [];\n${written}\nreturn [out, +/js:(\\d+)/.exec(new Error().stack)[1]]`);
    const out = await AsyncFunction(`const out = [];\n${plain}\nreturn out`)();
    expect(got).toBe(JSON.stringify([out, line]));
  });
  await fc.assert(property, { seed: 5, numRuns: 100 });
});

test("any text in place of a stack gives a few frames of the script, with real line numbers", () => {
  const number = fc.constantFrom("0", "1", "12", "9".repeat(400));
  const frame = fc
    .tuple(soup, number, number)
    .map(([name, line, column]) => `  at ${name} (codemode.js:${line}:${column})`);
  holds(fc.array(fc.oneof(frame, soup)), (lines) => {
    const { frames, line = 1 } = scriptFrames(lines.join("\n"), RULES);
    expect(frames.length).toBeLessThan(800);
    expect(line).toSatisfy(Number.isSafeInteger);
  });
});
