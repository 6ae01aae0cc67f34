// A cell belongs to one process until it is collected.
import { CLUSTER, TOPICS } from "../placements.ts";
import type { CellStatus, Verdict } from "../storage.ts";
import { type Database, encode, type Parameter, type Sql } from "./database.ts";
import type { Writer } from "./writer.ts";

/** The tables whose column `cell` names a cell, and whose rows go with it. */
export const CELL_PARTS = ["journals", "cell_tools", "placements", "pages"];

export async function isLiving(sql: Sql, process: string): Promise<boolean> {
  return process === CLUSTER || sql.isAlive(process);
}

/** Each once. */
export async function deadAmong(sql: Sql, rows: readonly { process: string }[]): Promise<string[]> {
  const processes = [...new Set(rows.map(({ process }) => process))];
  const lives = await Promise.all(processes.map((process) => isLiving(sql, process)));
  return processes.filter((_, index) => !lives[index]);
}

/** Those that still hold a cell which meets the condition. A process never comes back, so the answer stays true. */
export async function deadProcesses(database: Database, condition: string): Promise<string[]> {
  return database.read(async (sql) =>
    deadAmong(sql, await sql.all(`select distinct process from cells where process is not null and ${condition}`)),
  );
}

/** Nobody can collect such a cell any more. Its time starts now, so that it can still be resumed. */
export async function releaseDead(database: Database, writer: Writer): Promise<void> {
  for (const process of await deadProcesses(database, "durable = 0")) {
    tellTaken(
      database,
      await writer.add(false, (sql) => release(sql, "failed", "process = ? and durable = 0", process)),
    );
  }
}

/**
 * Takes cells from their process, which can then save nothing more of them. Those still open get the status. Returns the
 * ids of those that are placed.
 */
export async function release(
  sql: Sql,
  status: CellStatus,
  where: string,
  ...parameters: Parameter[]
): Promise<string[]> {
  const ofThese = `cell in (select id from cells where ${where})`;
  await denyApprovals(sql, ofThese, ...parameters);
  await rouse(sql, ofThese, ...parameters);
  const placed = await sql.all<{ cell: string }>(
    `update placements set worker = null where ${ofThese} returning cell`,
    ...parameters,
  );
  await sql.run(
    `update cell_tools set status = ? where cell in (select id from cells where status = 'open' and ${where})`,
    ...[status, ...parameters],
  );
  await sql.run(
    `update cells set process = null, epoch = epoch + 1, touched_at = ?,
       status = case status when 'open' then ? else status end where ${where}`,
    ...[Date.now(), status, ...parameters],
  );
  return placed.map(({ cell }) => cell);
}

/** For after the commit. */
export function tellTaken({ channel }: Database, ids: readonly string[]): void {
  for (const id of ids) for (const topic of [TOPICS.taken, TOPICS.changed]) channel?.publish(topic, id);
}

/** Has the placed cells that sleep woken, if they meet the condition. */
export async function rouse(sql: Sql, where: string, ...parameters: Parameter[]): Promise<void> {
  const asleep = await sql.all<{ cell: string; flow: string }>(
    `update placements set sleeps_until = null where sleeps_until is not null and ${where} returning cell, flow`,
    ...parameters,
  );
  for (const { cell, flow } of asleep) {
    await sql.run("insert into wakes values (?, ?, 0) on conflict (cell) do update set due_at = 0", cell, flow);
  }
}

/** They are answered and not removed, so that a process which still waits for them finds out. */
export async function denyApprovals(sql: Sql, where: string, ...parameters: Parameter[]): Promise<void> {
  const verdict = encode({ approved: false, reason: "another process has stopped it." } satisfies Verdict);
  await sql.run(`update approvals set verdict = ? where ${where}`, verdict, ...parameters);
}
