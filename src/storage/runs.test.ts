import { expect, test } from "vitest";
import { call } from "../../test/contracts/runs.ts";
import { cellRecord, connect, databaseFile, OWNER, outsider } from "../../test/fixtures/storage.ts";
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
  expect(rows.map(({ id, summary }) => [id, summary.endedAt])).toEqual([["plain", undefined]]);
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
