import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../test/fixtures/servers.ts";
import { Tokens } from "./tokens.ts";

test("a token names its user until it is revoked, and only its hash is kept", () => {
  const folder = join(scratch(), "tokens");
  const [tokens, elsewhere] = [new Tokens(folder), new Tokens(folder)];
  expect(tokens.list()).toEqual([]);
  const token = tokens.add("ada");
  const { id, user } = elsewhere.verify(token);
  expect([user, readdirSync(folder)]).toEqual(["ada", [id]]);
  expect(readFileSync(join(folder, id), "utf8")).not.toContain(token.slice(-43));
  expect([folder, join(folder, id)].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  expect([tokens.revoke(".."), tokens.revoke(id), tokens.revoke(id)]).toEqual([false, true, false]);
  expect(elsewhere.verify(token)).toBeUndefined();
});

test("a wrong token or a damaged file admits nobody", () => {
  const folder = scratch();
  const tokens = new Tokens(folder);
  const [token, other] = [tokens.add("ada"), tokens.add("bob")];
  const wrong = ["", token.slice(0, -1), `${token}x`, token.slice(0, -43) + other.slice(-43)];
  expect(wrong.map((text) => tokens.verify(text))).toEqual(wrong.map(() => undefined));
  writeFileSync(join(folder, tokens.verify(token).id), '{"user":"ada","sha256":""}');
  expect([tokens.verify(token), tokens.list().map(({ user }) => user)]).toEqual([undefined, ["bob"]]);
});
