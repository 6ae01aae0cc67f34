import fc from "fast-check";
import { expect, test } from "vitest";
import { codemode } from "./codemode.ts";
import { Refusal } from "./dialect.ts";
import { exec, parseWait } from "./exec.ts";
import { CHARACTERS, cutMiddle, UTF8_BYTES } from "./truncate.ts";

const SETTINGS = { mode: "on", inlineBudget: 3000, yieldTimeMs: 10_000, maxOutputTokens: 10_000 };
const holds = (...parts) => fc.assert(fc.property(...parts), { seed: 5, numRuns: 400 });

const key = fc.constantFrom(
  ...["max_output_tokens", "timeout_ms", "yield_time_ms", "resume", "allow_repeat", "fresh", "options", "inputs"],
  ...["cell_id", "max_tokens", "terminate", "__proto__", "constructor"],
);
const value = fc.oneof(fc.constantFrom(0, 1, -1, 2 ** 31, 2 ** 53, "c123456789", "reads", ["clock"]), fc.jsonValue());
const options = fc.dictionary(key, value, { maxKeys: 2 });
const PIECES = [
  ...["// @options:", "// @exec:", "@exec", "resume c123456789", "//", "/*", "*/", "/", "`", "${", '"', "\\", "{"],
  ...[
    "```",
    "```js\n",
    "~~~",
    "\n",
    "\n",
    "\r\n",
    "\u2028",
    "\ufeff",
    "\ud800",
    "\0",
    " ",
    "return 1",
    '"use strict";',
  ],
];
const piece = fc.oneof(
  { weight: 5, arbitrary: fc.constantFrom(...PIECES) },
  fc.tuple(fc.constantFrom("// @options:", "// @exec:"), options).map(([tag, o]) => `${tag} ${JSON.stringify(o)}\n`),
);
const code = fc.array(piece).map((pieces) => pieces.join(""));

/** What `parse` gives, or nothing if it refuses with a message of a bounded size. */
function unlessRefused(parse) {
  try {
    return parse();
  } catch (error) {
    expect(error).toBeInstanceOf(Refusal);
    expect(error.message.length).toBeLessThan(1000);
    return undefined;
  }
}

test.each([codemode, exec])(
  "any input to $name is refused, or gives options in range and the same lines",
  (dialect) => {
    const withKeys = fc.tuple(code, options).map(([code, beside]) => ({ code, ...beside }));
    holds(fc.oneof(code, code, withKeys, fc.anything({ withBigInt: true, withMap: true })), (input) => {
      const read = unlessRefused(() => dialect.parse(input, SETTINGS));
      if (!read) return;
      const { source, maxTokens, timeoutMs = 1, windowMs = 0 } = read;
      expect([maxTokens, timeoutMs - 1, windowMs].every((n) => Number.isSafeInteger(n) && n >= 0)).toBe(true);
      expect(Math.max(timeoutMs, windowMs)).toBeLessThan(2 ** 31);
      const sent = (input.code ?? input).split("\n");
      for (const [index, line] of source.split("\n").entries()) expect(sent[index]).toContain(line);
    });
  },
);

test.each([codemode, exec])("$name honours or refuses a resume on the first line, whatever follows", (dialect) => {
  holds(code, (rest) => {
    const read = unlessRefused(() => dialect.parse(`${dialect.optionsPrefix} {"resume": "c1"}\n${rest}`, SETTINGS));
    if (read) expect(read.resume.from).toBe("c1");
  });
});

test("any input to wait is refused, or gives a window that a timer can hold", () => {
  holds(
    fc.oneof(
      options.map((keys) => ({ cell_id: "c1", ...keys })),
      fc.anything(),
    ),
    (input) => {
      const read = unlessRefused(() => parseWait(input, SETTINGS));
      if (read) expect(read.windowMs).toSatisfy((ms) => Number.isInteger(ms) && ms >= 0 && ms < 2 ** 31);
    },
  );
});

test.each([
  ["characters", CHARACTERS],
  ["bytes", UTF8_BYTES],
])("any cut by %s keeps a whole start and a whole end within the room", (_, measure) => {
  holds(fc.string({ unit: fc.constantFrom("a", "é", "한", "😀"), minLength: 1 }), fc.nat(), (text, n) => {
    const room = n % measure.size(text);
    const [head, tail] = cutMiddle(text, room, measure).split(/…\d+ tokens truncated…/);
    expect([text.startsWith(head), text.endsWith(tail), head.isWellFormed(), tail.isWellFormed()]).not.toContain(false);
    expect(room - measure.size(head + tail)).toSatisfy((unused) => unused >= 0 && unused <= 6);
  });
});
