import { expect, test } from "vitest";
import { shared, talk } from "../../../test/fixtures/runtime.ts";

const { runtime } = await shared();
const run = async (code) => (await talk(runtime, { dialect: "exec" })).run(code);

test("a tool that is given a second argument is not called, and the error has its line and signature", async () => {
  const { body, calls } = await run('\nawait tools.echo({ q: "a" }, { limit: 1 })');
  expect(body).toMatch(/tools\.echo takes one argument and got 2.*\n {2}2 \| .*Its signature is tools\.echo\(/s);
  expect(calls).toEqual([]);
  expect((await run("return tools.echo(1, 2, [3]).catch(({ code }) => code)")).body).toBe("invalid_arguments");
});

test("a tool can be the callback of map, and can be given undefined", async () => {
  const { body } = await run(
    "return Promise.all([...[{ n: 1 }, { n: 2 }].map(tools.echo), tools.echo({}, undefined)])",
  );
  expect(body).toBe('[{"n":1},{"n":2},{}]');
});

test("text prints all of its values, but not what forEach adds", async () => {
  const { body } = await run('text("total:", 2, [3]); ["a", NaN].forEach(text); new Set(["b"]).forEach(text)');
  expect(body).toBe("total: 2 [3]\na\nNaN\nb");
});
