import type { ApprovalStorage, Owner, PendingApproval, StandingAnswer, Verdict } from "../storage.ts";
import { type Database, encode } from "./database.ts";
import type { Writer } from "./writer.ts";

interface Row {
  json: string;
}

export class SqlApprovals implements ApprovalStorage {
  constructor(
    private readonly database: Database,
    private readonly writer: Writer,
  ) {}

  enqueue(approval: PendingApproval, durable: boolean): Promise<PendingApproval> {
    const { id, cellId = null, expiresAt } = approval;
    const { process } = this.database;
    return this.writer.add(true, async (sql) => {
      const [row] = await sql.all<Row>("select json from approvals where id = ?", id);
      const known: PendingApproval | undefined = row && JSON.parse(row.json);
      if (known && encode(known.args) === encode(approval.args)) {
        await sql.run("update approvals set process = ? where id = ?", process, id);
        return known;
      }
      await sql.run("delete from approvals where id = ?", id);
      await sql.run(
        "insert into approvals values (?, ?, ?, ?, ?, ?, ?, null, ?)",
        ...[id, process, Number(durable), cellId, encode(approval.conversationId), encode(approval.user)],
        ...[expiresAt, encode(approval)],
      );
      return approval;
    });
  }

  async pending(): Promise<PendingApproval[]> {
    await this.writer.flush();
    const rows = await this.database.read((sql) =>
      sql.all<Row & { process: string; durable: number }>(
        "select process, durable, json from approvals where verdict is null and expires_at > ? order by length(id), id",
        Date.now(),
      ),
    );
    const living = [...new Set(rows.map(({ process }) => process))].filter((name) => this.database.isAlive(name));
    return rows
      .filter(({ process, durable }) => durable === 1 || living.includes(process))
      .map(({ json }): PendingApproval => JSON.parse(json))
      .sort((a, b) => a.createdAt - b.createdAt);
  }

  async answer(id: string, verdict: Verdict): Promise<boolean> {
    const changed = await this.writer.add(true, (sql) =>
      sql.run(
        "update approvals set verdict = ? where id = ? and verdict is null and expires_at > ?",
        ...[encode(verdict), id, Date.now()],
      ),
    );
    return changed > 0;
  }

  async answers(): Promise<Map<string, Verdict>> {
    const rows = await this.database.read((sql) =>
      sql.all<{ id: string; verdict: string }>(
        "select id, verdict from approvals where process = ? and verdict is not null",
        this.database.process,
      ),
    );
    return new Map(rows.map(({ id, verdict }) => [id, JSON.parse(verdict)]));
  }

  async dequeue(id: string): Promise<void> {
    // A process that has lost the cell must leave its approval to the new owner.
    await this.writer.add(false, (sql) =>
      sql.run("delete from approvals where id = ? and process = ?", id, this.database.process),
    );
  }

  async standing(owner?: Owner): Promise<StandingAnswer[]> {
    const rows = await this.database.read((sql) =>
      owner
        ? sql.all<Row>(
            "select json from standing_answers where member = ? and conversation in (?, ?)",
            ...[encode(owner.user), encode(owner.conversation), encode(undefined)],
          )
        : sql.all<Row>("select json from standing_answers"),
    );
    return rows.map(({ json }) => JSON.parse(json));
  }

  async stand(answer: StandingAnswer): Promise<void> {
    await this.writer.add(true, (sql) =>
      sql.run(
        "insert into standing_answers values (?, ?, ?, ?) on conflict (id) do update set json = excluded.json",
        ...[answer.id, encode(answer.user), encode(answer.conversationId), encode(answer)],
      ),
    );
  }

  async revoke(id: string): Promise<boolean> {
    return (await this.writer.add(true, (sql) => sql.run("delete from standing_answers where id = ?", id))) > 0;
  }
}
