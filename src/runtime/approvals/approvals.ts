// Gets a person's verdict on a call. A verdict belongs to one Call object, whose tool, arguments and user never change,
// and which is sent at most once. So no approval can be used twice, or for anything else.
import { newCellId } from "../../cells/ids.ts";
import { messageOf } from "../../errors.ts";
import type { ApprovalStorage, Owner, Verdict } from "../../storage/storage.ts";
import type { Call } from "../call.ts";
import { formatRule } from "../policy.ts";
import type { Session } from "../session.ts";
import type { ApprovalRequest, CallInfo, RuntimeOptions } from "../types.ts";
import { ApprovalQueue } from "./queue.ts";
import { covers, standingOf, verdictOf } from "./standing.ts";

interface Question {
  /** A nested call's own id, so that its rebuilt cell finds the stored approval. A provider's id may repeat. */
  readonly id: string;
  readonly info: CallInfo & Pick<ApprovalRequest, "rule">;
  readonly durable: boolean;
  readonly call: Call;
  /** Aborted once it needs no answer any more. */
  readonly closed: AbortController;
  isStored: boolean;
  offered(id: string): void;
  resolve(verdict: Verdict): void;
}

const WITHDRAWN: Verdict = { approved: false };

export class Approvals {
  readonly queue: ApprovalQueue;
  readonly #batches = new Map<Session, Question[]>();
  readonly #open = new Set<Question>();

  constructor(
    private readonly storage: ApprovalStorage,
    readonly approve: RuntimeOptions["approve"],
    private readonly expiryMs: number,
  ) {
    this.queue = new ApprovalQueue(storage);
  }

  /** `offered` is called if a person has to be asked. `withdraw` must be called when the call has ended, however it did. */
  ask(call: Call, topic: string, offered: (id: string) => void): { verdict: Promise<Verdict>; withdraw(): void } {
    const { context, cellId, durable } = call.caller;
    let question!: Question;
    const verdict = new Promise<Verdict>((resolve) => {
      const id = cellId === undefined ? newCellId() : call.id;
      question = {
        id,
        info: { ...call.info(), ...(topic !== call.tool.name && { rule: topic }) },
        durable,
        call,
        closed: new AbortController(),
        isStored: false,
        offered,
        resolve,
      };
    });
    this.#open.add(question);
    const batch = this.#batches.get(context.session) ?? [];
    if (batch.push(question) === 1) {
      this.#batches.set(context.session, batch);
      setImmediate(() => {
        this.#batches.delete(context.session);
        this.#offer(context.owner, batch).catch((error) => this.#fail(batch, error));
      });
    }
    return { verdict, withdraw: () => this.#withdraw(question) };
  }

  async #offer(owner: Owner, batch: readonly Question[]): Promise<void> {
    const { approve } = this;
    // The conversation's own answer comes before one that holds always.
    const standing = (await this.storage.standing(owner)).sort((a, b) => +!a.conversationId - +!b.conversationId);
    for (const question of batch) {
      const verdict = standing.find((answer) => covers(answer, question.info));
      if (verdict || !approve) this.#settle(question, verdict ?? nobodyToAsk(question.info.rule ?? question.info.tool));
    }
    const questions = batch.filter((question) => this.#open.has(question));
    if (approve === "queue") await Promise.all(questions.map((question) => this.#enqueue(question, questions)));
    // A listener may end any of the calls, so each step looks again.
    for (const question of questions) if (this.#open.has(question)) question.offered(question.id);
    if (typeof approve !== "function") return;
    const together = questions.map(({ info, closed }) => ({ ...info, signal: closed.signal }));
    for (const [index, question] of questions.entries()) {
      if (!this.#open.has(question)) continue;
      const request = { ...(together[index] as (typeof together)[0]), together };
      (async () => this.#answered(question, verdictOf(await approve(request))))().catch((error) =>
        this.#fail([question], error),
      );
    }
  }

  async #enqueue(question: Question, batch: readonly Question[]): Promise<void> {
    const { callId: _, ...info } = question.info;
    const createdAt = Date.now();
    const times = { createdAt, expiresAt: createdAt + this.expiryMs };
    question.isStored = true;
    const { caller } = question.call;
    const from = { excerpt: caller.quote?.(question.call), origin: caller.context.origin };
    const approval = { id: question.id, ...info, ...from, batch: batch[0]?.id as string, ...times };
    const stored = await this.storage.enqueue(approval, question.durable);
    if (this.#open.has(question)) this.queue.wait(stored, (verdict) => this.#settle(question, verdict));
  }

  async #answered(question: Question, verdict: Verdict): Promise<void> {
    // Once the question is closed, the host's answer is only its way of returning.
    if (!this.#open.has(question)) return;
    const standing = standingOf(question.info, verdict);
    if (standing) await this.storage.stand(standing);
    this.#settle(question, verdict);
    if (!standing) return;
    for (const other of this.#open) if (covers(standing, other.info)) this.#settle(other, verdict, true);
  }

  #fail(questions: readonly Question[], error: unknown): void {
    for (const question of questions) this.#settle(question, askingFailed(error), true);
  }

  #settle(question: Question, verdict: Verdict, unanswered = false): void {
    if (!this.#open.delete(question)) return;
    this.queue.forget(question.id);
    question.resolve(verdict);
    if (unanswered) question.closed.abort();
  }

  /** An answer stays stored until its call has ended, so a crash just after it does not cost the person a second one. */
  #withdraw(question: Question): void {
    this.#settle(question, WITHDRAWN, true);
    if (!question.isStored || question.call.caller.isHandingOver) return;
    // One that cannot be removed now expires by itself, and an answer to it reaches no call.
    this.storage.dequeue(question.id).catch(() => {});
  }
}

export function askingFailed(error: unknown): Verdict {
  return { approved: false, reason: `asking for approval failed: ${messageOf(error)}` };
}

export function nobodyToAsk(tool: string): Verdict {
  const rule = formatRule({ tool, action: "allow" });
  return {
    approved: false,
    reason: `it needs approval, and there is nobody to ask. The host can allow it with the policy rule ${rule}.`,
  };
}
