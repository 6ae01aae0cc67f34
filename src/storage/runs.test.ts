import { expect, test } from "vitest";
import { call } from "../../test/contracts/runs.ts";
import { cellRecord, connect, databaseFile, OWNER, outsider } from "../../test/fixtures/storage.ts";
import { MIGRATIONS } from "./sql/schema.ts";
import { openFile } from "./sqlite/file.ts";
import { sqlite } from "./sqlite/index.ts";

test("the open cell of a dead process is listed as failed, under its tool too, and a durable one waits", async () => {
  const provider = await sqlite(databaseFile());
  const [dying, living] = [await provider.connect(), await connect(provider)];
  for (const cell of [cellRecord("plain"), cellRecord("durable", { durable: true })]) {
    call(cell, "pay");
    await dying.cells.save(cell, true);
  }
  expect(await living.runs.settle()).toEqual([]);
  await dying.close();
  expect(await living.runs.settle()).toEqual(["durable"]);
  const { rows } = await living.runs.list({ status: "failed", tool: "pay", limit: 5 });
  expect(rows).toMatchObject([{ id: "plain", summary: { hasEnd: false } }]);
});

test.each([
  ["a sweep", (storage) => storage.sweep(Date.now() + 1000)],
  ["clearing its conversation", (storage) => storage.conversations.clear(OWNER.conversation)],
])("%s leaves nothing of a run", async (_, erase) => {
  const file = databaseFile();
  const storage = await connect(await sqlite(file));
  const cell = cellRecord("gone", { status: "completed", collected: true });
  call(cell, "pay");
  await storage.cells.save(cell, true);
  await erase(storage);
  const rows = "select id from cells union all select cell from journals union all select cell from cell_tools";
  expect(outsider(file).prepare(rows).all()).toEqual([]);
});

test("a cell of the first format is listed, with its origin and output", async () => {
  const file = databaseFile();
  const old = openFile(file, MIGRATIONS.slice(0, 1));
  old.exec(`
    insert into cells values ('c1', 'c1', '"run:p"', 'null', '"p"', 'exec', 0, 5, 5, null, null, 1, 'completed', 1,
      '{"steps":1,"readings":0,"checksum":0}', 1, '"42"', null);
    insert into journals values ('c1', -1, '{"script":{"source":"text(42)"},"storeVersion":0}'),
      ('c1', 0, '[{"kind":"end","outcome":{"kind":"completed","unhandled":0,"faults":[]},"forced":false}]')`);
  old.close();
  const { runs, cells } = await connect(await sqlite(file));
  const { rows } = await runs.list({ origin: "cli", limit: 5 });
  expect(rows).toMatchObject([{ id: "c1", summary: { title: "text(42)", hasEnd: true } }]);
  expect(await cells.load("c1")).toMatchObject({ output: "42" });
});
