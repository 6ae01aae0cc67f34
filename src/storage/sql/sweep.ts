import { IN_CHAIN } from "./cells.ts";
import { eraseValues } from "./conversations.ts";
import type { Database, Sql } from "./database.ts";
import { CELL_PARTS, releaseDead } from "./owners.ts";
import type { Writer } from "./writer.ts";

/** So that no commit holds the lock, or this thread, for long. */
const BATCH = 200;

// Each takes the time as its only parameter. A chain is stale once all of its cells are collected and untouched.
const STALE_CHAINS = `
  select first.id from cells first, (select cast(? as bigint) as time) stale
  where first.created_at < stale.time and first.chain = first.id and first.process is null and first.touched_at < stale.time
    and not exists (
      select 1 from cells later where later.chain = first.id and later.chain <> later.id
        and (later.process is not null or later.touched_at >= stale.time))
  limit ${BATCH}`;
const STALE_CALLS = `select id from direct_calls where at < ? limit ${BATCH}`;
const STALE_CONVERSATIONS = `select id from retired where at < ? limit ${BATCH}`;
const STALE_STOPS = `select at as id from stops where at < ? limit ${BATCH}`;
const STALE_APPROVALS = `select id from approvals where expires_at < ? limit ${BATCH}`;

export async function sweep(database: Database, writer: Writer, before: number): Promise<void> {
  await writer.flush();
  await releaseDead(database, writer);
  const removeAll = async (stale: string, remove: (sql: Sql, id: string) => Promise<unknown>): Promise<void> => {
    // Looking first takes no lock, and mostly there is nothing.
    while ((await database.read((sql) => sql.all(stale, before))).length > 0) {
      await writer.add(false, async (sql) => {
        for (const { id } of await sql.all<{ id: string }>(stale, before)) await remove(sql, id);
      });
    }
  };
  await removeAll(STALE_CHAINS, async (sql, id) => {
    for (const table of CELL_PARTS) {
      await sql.run(`delete from ${table} where cell in (select id from cells where ${IN_CHAIN})`, id, id);
    }
    await sql.run(`delete from cells where ${IN_CHAIN}`, id, id);
  });
  await removeAll(STALE_CONVERSATIONS, async (sql, id) => {
    await eraseValues(sql, id);
    for (const table of ["members", "activated", "standing_answers"]) {
      await sql.run(`delete from ${table} where conversation = ?`, id);
    }
    for (const table of ["conversations", "retired"]) await sql.run(`delete from ${table} where id = ?`, id);
  });
  await removeAll(STALE_STOPS, (sql, at) => sql.run("delete from stops where at = ?", at));
  await removeAll(STALE_CALLS, (sql, id) => sql.run("delete from direct_calls where id = ?", id));
  await removeAll(STALE_APPROVALS, (sql, id) => sql.run("delete from approvals where id = ?", id));
}
