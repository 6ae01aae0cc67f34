import { TOPICS } from "../placements.ts";
import type { ApprovalHead, ApprovalStorage, Owner, PendingApproval, StandingAnswer, Verdict } from "../storage.ts";
import { type Database, decode, encode } from "./database.ts";
import { deadAmong, rouse } from "./owners.ts";
import { ofConversation, ofOwn, type Scope } from "./scopes.ts";
import type { Writer } from "./writer.ts";

interface Row {
  json: string;
}

interface HeadRow {
  id: string;
  cell: string | null;
  conversation: string;
  member: string;
  expires_at: number;
}

export class SqlApprovals implements ApprovalStorage {
  /** Of those on their way into the queue, which the database cannot name yet. */
  readonly #entering = new Map<string, Scope>();

  constructor(
    private readonly database: Database,
    private readonly writer: Writer,
  ) {}

  enqueue(approval: PendingApproval, durable: boolean): Promise<PendingApproval> {
    const { id, cellId = null, expiresAt } = approval;
    const { process } = this.database;
    const scope = ofConversation(approval.conversationId, [cellId ?? id]);
    this.#entering.set(id, scope);
    const entry = this.writer.within(scope, true, async (sql) => {
      const [[placed], [row]] = await Promise.all([
        sql.all<{ worker: string | null }>("select worker from placements where cell = ?", cellId),
        sql.all<Row>("select json from approvals where id = ?", id),
      ]);
      if (placed && placed.worker !== process) return approval;
      const known: PendingApproval | undefined = row && JSON.parse(row.json);
      if (known && encode(known.args) === encode(approval.args)) {
        sql.send("update approvals set process = ? where id = ?", process, id);
        return known;
      }
      if (row) sql.send("delete from approvals where id = ?", id);
      sql.send(
        "insert into approvals values (?, ?, ?, ?, ?, ?, ?, null, ?)",
        ...[id, process, Number(durable), cellId, encode(approval.conversationId), encode(approval.user)],
        ...[expiresAt, encode(approval)],
      );
      return approval;
    });
    return entry.finally(() => this.#entering.get(id) === scope && this.#entering.delete(id));
  }

  async pending(ids?: readonly string[]): Promise<PendingApproval[]> {
    const rows = await this.#open<Row>("json", ids);
    return rows.map(({ json }): PendingApproval => JSON.parse(json)).sort((a, b) => a.createdAt - b.createdAt);
  }

  async heads(): Promise<ApprovalHead[]> {
    const rows = await this.#open<HeadRow>("id, cell, conversation, member, expires_at");
    return rows
      .map(({ id, cell, conversation, member, expires_at }) => ({
        id,
        cellId: cell ?? undefined,
        conversationId: decode(conversation) as string,
        user: decode<string>(member),
        expiresAt: expires_at,
      }))
      .sort((a, b) => a.expiresAt - b.expiresAt);
  }

  async answer(id: string, verdict: Verdict): Promise<boolean> {
    const row = await this.writer.within(this.#scopeOf(id), true, async (sql) => {
      const [row] = await sql.all<{ cell: string | null }>(
        "update approvals set verdict = ? where id = ? and verdict is null and expires_at > ? returning cell",
        ...[encode(verdict), id, Date.now()],
      );
      if (row?.cell) await rouse(sql, "cell = ?", row.cell);
      return row;
    });
    if (row?.cell) this.database.channel?.publish(TOPICS.answered, row.cell);
    return row !== undefined;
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
    await this.writer.within(this.#scopeOf(id), false, async (sql) =>
      sql.send("delete from approvals where id = ? and process = ?", id, this.database.process),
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
    await this.writer.within(ofOwn("standing", answer.id), true, (sql) =>
      sql.run(
        "insert into standing_answers values (?, ?, ?, ?) on conflict (id) do update set json = excluded.json",
        ...[answer.id, encode(answer.user), encode(answer.conversationId), encode(answer)],
      ),
    );
  }

  async revoke(id: string): Promise<boolean> {
    return (
      (await this.writer.within(ofOwn("standing", id), true, (sql) =>
        sql.run("delete from standing_answers where id = ?", id),
      )) > 0
    );
  }

  #scopeOf(id: string): Scope {
    return this.#entering.get(id) ?? { whole: { approval: id }, parts: [] };
  }

  async #open<Columns>(columns: string, ids?: readonly string[]): Promise<Columns[]> {
    type Owned = Columns & { process: string; durable: number };
    await this.writer.flush();
    const query = `select process, durable, ${columns} from approvals where verdict is null and expires_at > ?`;
    const rows = await this.database.read(async (sql) => {
      if (!ids) return sql.all<Owned>(`${query} order by length(id), id`, Date.now());
      return (await Promise.all(ids.map((id) => sql.all<Owned>(`${query} and id = ?`, Date.now(), id)))).flat();
    });
    const mortal = rows.filter(({ durable }) => durable === 0);
    const dead = mortal.length > 0 ? await this.database.read((sql) => deadAmong(sql, mortal)) : [];
    return rows.filter(({ process, durable }) => durable === 1 || !dead.includes(process));
  }
}
