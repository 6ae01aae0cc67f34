import { describe, expect, test } from "vitest";
import { shared, talk } from "../../test/fixtures/runtime.ts";

const { runtime } = await shared();

describe.each([
  ["codemode", "// @options:"],
  ["exec", "// @exec:"],
])("%s", (dialect, prefix) => {
  const send = async (code, inputs?) => (await talk(runtime, { dialect })).call(dialect, { code, inputs });

  test.each([
    ["a fenced lone function", "```js\nasync () => 6 * 7\n```"],
    ["a fence with no language, after a blank line", "\n```\nreturn 42\n```\n"],
    ["a fence around backticks", "````js\nreturn `${42}`\n````"],
    ["a named function", "async function main() { return (await tools.echo({ n: 42 })).n }"],
    ["a default export", "export default async function () { return 42 }"],
    ["a named export", "export const n = 42; text(n)"],
    ["TypeScript", "interface A { n: number }\nconst a = { n: 42 } satisfies A; return a.n as number"],
    ["an enum", "enum Size { Big = 42 }\nreturn Size.Big"],
    ["a BOM and CRLF", `\ufeff${prefix} {"max_output_tokens": 50}\r\nconst n = 42;\r\nreturn n;\r\n`],
    ["an options line inside a fence", `\`\`\`js\r\n${prefix} {"max_output_tokens": 50}\r\nreturn 42\r\n\`\`\``],
    ["the options prefix inside a template", `const s = \`\n${prefix} x\`;\nreturn 42`],
  ])("accepts %s", async (_, code) => {
    expect(await send(code)).toMatchObject({ status: "completed", body: "42" });
  });

  test("valid JavaScript that could be read as TypeScript keeps its meaning", async () => {
    expect((await send("const [a, b, c] = [1, 2, 0]; return a < b > (c)")).body).toBe("true");
  });

  test("inputs arrive unchanged, and are an empty object when absent", async () => {
    const payload = "cd ${X:-/opt} && echo `date` \\n \0 😀";
    expect((await send("return inputs.payload", { payload })).body).toBe(payload);
    expect((await send("return inputs")).body).toBe("{}");
  });

  test("an error has the line of the text that was sent", async () => {
    const code = `\`\`\`ts\r\n${prefix} {}\r\nenum A {\r\n  B,\r\n}\r\nconst n: number = nope;\r\n\`\`\``;
    expect((await send(code)).body).toContain("  6 | const n: number = nope;\n");
  });

  test("a refused options line lists the valid keys, and starts no cell", async () => {
    const result = await send(`${prefix} {"timeout": 5}\nreturn 1`);
    expect(result.output).toMatch(/unknown key "timeout"\. Its keys are .*max_output_tokens/);
    expect([result.status, result.cellId]).toEqual(["failed", undefined]);
  });
});
