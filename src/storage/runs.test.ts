import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { cellRecord, connect, databaseFile, OWNER, outsider } from "../../test/fixtures/storage.ts";
import { memoryStorage } from "./memory/index.ts";
import { MIGRATIONS } from "./sql/schema.ts";
import { openFile } from "./sqlite/file.ts";
import { sqlite } from "./sqlite/index.ts";
import { CELL_STATUSES } from "./storage.ts";

function call({ journal }, tool) {
  const id = journal.entries.length;
  journal.add({ kind: "call", id, tool, args: "{}" });
  journal.add({ kind: "status", id, status: "done", tool, write: false, at: 0, durationMs: 0 });
}

describe.each([
  ["memory", async () => memoryStorage()],
  ["SQLite", async () => connect(await sqlite(databaseFile()))],
])("%s", (_, open) => {
  test("the pages of any filter and search hold each run that passes once, the newest first", async () => {
    const storage = await open();
    const fields = {
      user: fc.constantFrom("ada", "null", undefined),
      status: fc.constantFrom(...CELL_STATUSES),
      origin: fc.constantFrom("agent", "cli"),
      tool: fc.constantFrom("pay", "ship\0"),
      text: fc.constantFrom("100%", "1000", "a_b", "axb", "ÉTÉ\n\t!", "\\\ud800"),
    };
    const runs = fc.sample(fc.record({ ...fields, createdAt: fc.nat(20) }), { numRuns: 80, seed: 1 });
    for (const [index, run] of runs.entries()) {
      run.id = `r${index}`;
      const { user, origin, createdAt } = run;
      const cell = cellRecord(run.id, { owner: { conversation: "c", user }, origin, createdAt });
      cell.journal.start.script.source = `f(${run.text.toLowerCase()})`;
      if (index % 2) await storage.cells.save(cell, true);
      call(cell, run.tool);
      if (index % 3) await storage.cells.save(cell, true);
      await storage.cells.save(Object.assign(cell, { status: run.status }), true);
    }
    runs.sort((a, b) => b.createdAt - a.createdAt || (a.id < b.id ? 1 : -1));
    const size = fc.integer({ min: 1, max: 30 });
    const property = fc.asyncProperty(
      fc.record(fields, { requiredKeys: [] }),
      size,
      size,
      async (filter, limit, scan) => {
        const search = filter.text && { text: `(${filter.text}`, scan };
        const ids = [];
        let before: unknown;
        do {
          const { rows, next } = await storage.runs.list({ ...filter, search, limit, before });
          ids.push(...rows.map(({ id }) => id));
          before = next;
        } while (before);
        const passes = (run) =>
          Object.entries(filter).every(([key, value]) => value === undefined || run[key] === value);
        expect(ids).toEqual(runs.filter(passes).map(({ id }) => id));
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });
});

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
