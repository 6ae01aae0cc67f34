// The models and the person. They know only what the front ends tell them, and take another for each request.
import { setTimeout as sleep } from "node:timers/promises";
import type { Random } from "../lib/random.ts";
import type { Answer, Attempt, Heard, History } from "./history.ts";
import type { Member, Rig } from "./rig.ts";
import { type Job, partsOf, scriptOf } from "./workload.ts";

const RETRY_MS = 500;
const LOOK_MS = 200;
const WINDOWS_MS = [0, 300, 3000, 3000];

export class Users {
  /** Those that a load balancer would take for alive. */
  fronts: Member[] = [];
  isOver = false;
  readonly #attempts = new Map<string, Attempt>();

  constructor(
    private readonly rig: Rig,
    private readonly history: History,
    private readonly random: Random,
  ) {}

  get front(): Member {
    return this.random.pick(this.fronts);
  }

  attemptOf(key: string): Attempt {
    return this.#attempts.get(partsOf(key).name) as Attempt;
  }

  /** Sees the job through. */
  async model(job: Job): Promise<void> {
    for (let number = 1; !this.isOver; number++) {
      const attempt = await this.start(job, number);
      await this.follow(attempt);
      if (attempt.told?.status !== "refused") return;
      await sleep(RETRY_MS);
    }
  }

  async start(job: Job, number: number): Promise<Attempt> {
    const attempt: Attempt = { name: `${job.id}.${number}`, job, heard: [] };
    this.history.attempts.push(attempt);
    this.#attempts.set(attempt.name, attempt);
    const pragma = `// @exec: {"yield_time_ms": ${this.random.pick(WINDOWS_MS)}}`;
    await this.#call(attempt, "exec", { code: `${pragma}\n${scriptOf(attempt.name, job.steps)}` });
    return attempt;
  }

  async follow(attempt: Attempt): Promise<void> {
    const { heard, job } = attempt;
    while (!attempt.told && !this.isOver) {
      if (heard.at(-1)?.status !== "running") await sleep(RETRY_MS);
      if (!attempt.cellId) {
        await this.#find(attempt).catch(() => {});
        continue;
      }
      const terminate = heard.length >= job.patience;
      attempt.askedToTerminate ||= terminate;
      const args = { cell_id: attempt.cellId, yield_time_ms: this.random.pick(WINDOWS_MS), terminate };
      await this.#call(attempt, "wait", args);
    }
  }

  /** Answers each call once its time for thought has passed, and again if it is still listed. */
  async person(): Promise<void> {
    type Listed = { approvals: { id: string; args: { key: string }; createdAt: number }[] };
    for (; !this.isOver; await sleep(LOOK_MS)) {
      const listedAt = Date.now();
      const listed = await this.rig.api<Listed>(this.front, "/approvals?limit=1000").catch(() => undefined);
      for (const approved of [true, false]) {
        const due = new Map<string, Answer>();
        for (const { id, args, createdAt } of listed?.approvals ?? []) {
          const step = this.attemptOf(args.key).job.steps[partsOf(args.key).step];
          if (step?.kind !== "guarded" || step.approved !== approved || createdAt + step.thinkMs > listedAt) continue;
          due.set(id, { key: args.key, approved, listedAt, sentAt: Date.now() });
        }
        if (due.size > 0) await this.#answer(due, approved).catch(() => {});
      }
    }
  }

  async #answer(due: Map<string, Answer>, approved: boolean): Promise<void> {
    this.history.answers.push(...due.values());
    const body = { ids: [...due.keys()], approved };
    const { answered } = await this.rig.api<{ answered: string[] }>(this.front, "/approvals/answers", body);
    for (const id of answered) (due.get(id) as Answer).acknowledgedAt = Date.now();
  }

  async #call(attempt: Attempt, name: "exec" | "wait", args: object): Promise<void> {
    const from = Date.now();
    const { user, id } = attempt.job;
    const { cellId, ...reply } = await this.rig
      .call(this.front, { user, conversation: id }, name, args)
      // For a client that is still connecting, the SDK keeps the server's words out of the message.
      .catch((error) => ({ status: "cut" as const, text: `${error} ${error?.data?.text ?? ""}`, cellId: undefined }));
    const heard: Heard = { ...reply, from, to: Date.now() };
    attempt.heard.push(heard);
    attempt.cellId ??= cellId;
    const status = endOf(heard);
    if (status) attempt.told = { status, at: heard.to };
  }

  /** The id of a cell whose `exec` got no result is in the list of runs, or nothing has started. */
  async #find(attempt: Attempt): Promise<void> {
    const path = `/runs?search=${encodeURIComponent(`<${attempt.name}>`)}`;
    const [run] = (await this.rig.api<{ runs: { id: string }[] }>(this.front, path)).runs;
    if (run) attempt.cellId = run.id;
    else attempt.told = { status: "refused", at: Date.now() };
  }
}

function endOf({ status, text }: Heard): NonNullable<Attempt["told"]>["status"] | undefined {
  if (status === "failed" && text.includes("the script could not start")) return "refused";
  if (status === "completed" || status === "failed" || status === "terminated") return status;
  // The result with its end has died with a front end.
  return /It has ended \((\w+)\)/.exec(text)?.[1] as "completed" | undefined;
}
