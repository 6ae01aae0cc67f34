// A cell belongs to one process until it is collected.
import type { CellStatus, Verdict } from "../storage.ts";
import { type Database, encode, type Parameter, type Sql } from "./database.ts";
import type { Writer } from "./writer.ts";

/** Those that still hold a cell which meets the condition. A process never comes back, so the answer stays true. */
export async function deadProcesses(database: Database, condition: string): Promise<string[]> {
  const rows = await database.read((sql) =>
    sql.all<{ process: string }>(`select distinct process from cells where process is not null and ${condition}`),
  );
  return rows.map(({ process }) => process).filter((process) => !database.isAlive(process));
}

/** Nobody can collect such a cell any more. Its time starts now, so that it can still be resumed. */
export async function releaseDead(database: Database, writer: Writer): Promise<void> {
  for (const process of await deadProcesses(database, "durable = 0")) {
    await writer.add(false, (sql) => release(sql, "failed", "process = ? and durable = 0", process));
  }
}

/** Takes cells from their process, which can then save nothing more of them. Those still open get the status. */
export async function release(sql: Sql, status: CellStatus, where: string, ...parameters: Parameter[]): Promise<void> {
  await denyApprovals(sql, `cell in (select id from cells where ${where})`, ...parameters);
  await sql.run(
    `update cell_tools set status = ? where cell in (select id from cells where status = 'open' and ${where})`,
    ...[status, ...parameters],
  );
  await sql.run(
    `update cells set process = null, epoch = epoch + 1, touched_at = ?,
       status = case status when 'open' then ? else status end where ${where}`,
    ...[Date.now(), status, ...parameters],
  );
}

/** They are answered and not removed, so that a process which still waits for them finds out. */
export async function denyApprovals(sql: Sql, where: string, ...parameters: Parameter[]): Promise<void> {
  const verdict = encode({ approved: false, reason: "another process has stopped it." } satisfies Verdict);
  await sql.run(`update approvals set verdict = ? where ${where}`, verdict, ...parameters);
}
