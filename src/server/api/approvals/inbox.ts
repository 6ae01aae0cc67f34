// The queue of all processes on the database, as each viewer may see and answer it.
import { clip } from "../../../catalog/schema/json-schema.ts";
import { LIMITS } from "../../../limits.ts";
import { answerApprovals } from "../../../runtime/approvals/desk.ts";
import type { ApprovalHead, PendingApproval, Storage } from "../../../storage/storage.ts";
import { maySee, type Site, type Viewer } from "../../site.ts";
import { mayRead } from "../conversations/access.ts";
import type { Answer, Answered, Approval, ApprovalList, ApprovalQuery, StandingList } from "./schema.ts";

const PREVIEW_CHARS = 200;

export class Inbox {
  readonly #storage: Storage;
  /** By key. An approval never changes, and its arguments can take megabytes to read. */
  readonly #rows = new Map<string, Approval>();

  constructor(private readonly site: Site) {
    this.#storage = site.services.storage;
  }

  async list(viewer: Viewer, { conversationId, cellId, offset, limit }: ApprovalQuery): Promise<ApprovalList> {
    const heads = (await this.#visible(viewer)).filter(
      (head) =>
        (conversationId ?? head.conversationId) === head.conversationId && (cellId ?? head.cellId) === head.cellId,
    );
    const rows = await this.#rowsOf(heads.slice(offset, offset + limit));
    return { approvals: await this.#titled(viewer, rows), total: heads.length };
  }

  async find(viewer: Viewer, key: string): Promise<Approval | undefined> {
    const ids = (await this.#visible(viewer)).filter((head) => keyOf(head) === key).map(({ id }) => id);
    const rows = (await this.#storage.approvals.pending(ids)).map(rowOf).filter(({ id }) => id === key);
    return (await this.#titled(viewer, rows))[0];
  }

  async answer(viewer: Viewer, { ids: keys, approved, reason, scope }: Answer): Promise<Answered> {
    const wanted = new Set(keys);
    const heads = (await this.#visible(viewer)).filter((head) => wanted.has(keyOf(head)));
    const verdict = { approved, reason: (!approved && reason?.trim()) || undefined, scope };
    const ids = heads.map(({ id }) => id);
    const tools = new Map((await this.#rowsOf(heads)).map(({ id, tool }) => [id, tool]));
    const done = new Set(await answerApprovals(this.#storage.approvals, ids, verdict));
    void this.site.services.approvals.queue.poll();
    const reached = heads.filter(({ id }) => done.has(id));
    for (const head of reached) {
      this.site.log.info(
        { user: viewer.user, owner: head.user, cellId: head.cellId, tool: tools.get(keyOf(head)), approved, scope },
        "approval answered",
      );
    }
    const answered = new Set(reached.map(keyOf));
    return { answered: [...answered], gone: [...wanted].filter((key) => !answered.has(key)) };
  }

  async standing(viewer: Viewer, offset: number, limit: number): Promise<StandingList> {
    const all = (await this.#storage.approvals.standing()).filter(({ user }) => maySee(viewer, user));
    all.sort((a, b) => a.tool.localeCompare(b.tool) || a.id.localeCompare(b.id));
    const page = all
      .slice(offset, offset + limit)
      .map((row) => (viewer.role === "admin" ? row : { ...row, project: undefined }));
    return { answers: await this.#titled(viewer, page), total: all.length };
  }

  async revoke(viewer: Viewer, id: string): Promise<boolean> {
    const answer = (await this.#storage.approvals.standing()).find((candidate) => candidate.id === id);
    if (!answer || !maySee(viewer, answer.user) || !(await this.#storage.approvals.revoke(id))) return false;
    const { user: owner, tool, approved } = answer;
    this.site.log.info({ user: viewer.user, owner, tool, approved }, "standing answer revoked");
    return true;
  }

  async #rowsOf(heads: readonly ApprovalHead[]): Promise<Approval[]> {
    const unread = heads.filter((head) => !this.#rows.has(keyOf(head))).map(({ id }) => id);
    for (const approval of await this.#storage.approvals.pending(unread)) {
      const row = rowOf(approval);
      this.#rows.set(row.id, row.argumentChars > LIMITS.rowArgumentChars ? { ...row, args: undefined } : row);
    }
    return heads.flatMap((head) => this.#rows.get(keyOf(head)) ?? []);
  }

  async #visible(viewer: Viewer): Promise<ApprovalHead[]> {
    const heads = await this.#storage.approvals.heads();
    const open = new Set(heads.map(keyOf));
    for (const key of this.#rows.keys()) if (!open.has(key)) this.#rows.delete(key);
    return heads.filter(({ user }) => maySee(viewer, user));
  }

  /** A title is the start of a message, which is for the conversation's members alone. */
  async #titled<Row extends { conversationId?: string | undefined }>(
    viewer: Viewer,
    rows: readonly Row[],
  ): Promise<Row[]> {
    const titles = new Map<string | undefined, string>();
    for (const id of new Set(rows.flatMap((row) => row.conversationId ?? []))) {
      const [chat] = await this.#storage.chats.find(id, 1);
      if (chat?.id === id && mayRead(viewer, chat)) titles.set(id, chat.title);
    }
    return rows.map((row) => ({ ...row, conversationTitle: titles.get(row.conversationId) }));
  }
}

/** A rebuilt cell can ask for other arguments under the same id. That approval then has another expiry. */
export function keyOf({ id, expiresAt }: ApprovalHead): string {
  return `${id.replace("/", "-")}-${expiresAt.toString(36)}`;
}

function rowOf(approval: PendingApproval): Approval {
  const { project: _, ...shown } = approval;
  const json = JSON.stringify(approval.args);
  // A copy, since a slice would keep all of the text in memory.
  const preview = structuredClone(clip(json, PREVIEW_CHARS));
  return { ...shown, id: keyOf(approval), preview, argumentChars: json.length };
}
