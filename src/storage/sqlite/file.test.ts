import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, test } from "vitest";
import { BASELINE, launch } from "../../../test/fixtures/cli.ts";
import { ROOT } from "../../../test/fixtures/servers.ts";
import { cellRecord, databaseFile, outsider } from "../../../test/fixtures/storage.ts";
import { MIGRATIONS } from "../sql/schema.ts";
import { openFile } from "./file.ts";
import { sqlite } from "./index.ts";

async function usedFile() {
  const file = databaseFile();
  const storage = await (await sqlite(file)).connect();
  await storage.cells.save(cellRecord("a", { status: "completed", output: "x".repeat(100_000) }), true);
  await storage.close();
  return file;
}

const change = (file, statements) => new Sqlite(file).exec(statements).close();
const overwrite = (file, edit) => writeFileSync(file, edit(readFileSync(file)));

test("a new database is private, has a write-ahead log, and says its format", async () => {
  const file = join(dirname(databaseFile()), "new", "folder", "state.db");
  await sqlite(file);
  expect([statSync(file).mode & 0o777, statSync(dirname(file)).mode & 0o777]).toEqual([0o600, 0o700]);
  const pragma = (name) => outsider(file).pragma(name, { simple: true });
  expect([pragma("journal_mode"), pragma("user_version")]).toEqual(["wal", MIGRATIONS.length]);
});

test.each([
  ["of a newer format", (file) => change(file, "pragma user_version = 99"), "storage_newer", "Upgrade Toolcell"],
  ["of another program", (file) => change(file, "pragma application_id = 0"), "storage_damaged", "not a Toolcell"],
  ["of text", (file) => writeFileSync(file, "name,price\n".repeat(99)), "storage_damaged", "not a database"],
  ["cut short", (file) => overwrite(file, (bytes) => bytes.subarray(0, 30_000)), "storage_damaged", "damaged"],
  [
    "with spoilt pages",
    (file) => overwrite(file, (bytes) => bytes.fill(7, 40_960, 90_000)),
    "storage_damaged",
    "backup",
  ],
])("a file %s is refused, and left as it is", async (_, spoil, code, advice) => {
  const file = await usedFile();
  spoil(file);
  const contents = () => [readFileSync(file).toString("base64"), readdirSync(dirname(file))];
  const before = contents();
  await expect(sqlite(file)).rejects.toMatchObject({ code, message: expect.stringContaining(advice) });
  expect(contents()).toEqual(before);
});

test("a path that cannot be a file is refused by its name", async () => {
  const folder = dirname(databaseFile());
  await expect(sqlite(folder)).rejects.toMatchObject({
    code: "storage_failed",
    message: expect.stringContaining(folder),
  });
  await expect(sqlite("")).rejects.toMatchObject({ code: "invalid_option" });
});

test("migrations run once and keep the rows, and one that fails undoes them all", async () => {
  const file = await usedFile();
  const next = [...MIGRATIONS, "alter table cells add column label text default 'none'"];
  expect(() => openFile(file, [...next, "alter table missing add column x"])).toThrow("no such table: missing");
  await sqlite(file);
  for (const _ of [1, 2]) openFile(file, next).close();
  expect(outsider(file).prepare("select id, label from cells").all()).toEqual([{ id: "a", label: "none" }]);
  await expect(sqlite(file)).rejects.toMatchObject({ code: "storage_newer" });
});

test("processes that start together on a new file lose none of each other's values", async () => {
  const file = databaseFile();
  const program = (key) => `
    import { createRuntime } from "toolcell";
    import { sqlite } from "toolcell/sqlite";
    const runtime = await createRuntime({ storage: await sqlite(${JSON.stringify(file)}) });
    const conversation = await runtime.conversation({ id: "shared" });
    for (let n = 0; n < 20; n++) await conversation.call("codemode", 'store("${key}", (load("${key}") ?? 0) + 1)');
    await runtime.close();`;
  const start = (key) =>
    launch(process.execPath, [BASELINE, "--input-type=module", "--eval", program(key)], { cwd: ROOT }).ended;
  expect(await Promise.all(["a", "b", "c"].map(start))).toEqual(Array(3).fill({ code: 0, stdout: "", stderr: "" }));
  const values = outsider(file).prepare("select value from stored_values where until is null").pluck().all();
  expect(values).toEqual(["20", "20", "20"]);
});
