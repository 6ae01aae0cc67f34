// Runs the jobs on two front ends and three workers, and brings about one failure after another meanwhile.
import { setTimeout as sleep } from "node:timers/promises";
import { query } from "../../test/fixtures/postgres.ts";
import { Random } from "../lib/random.ts";
import type { Attempt, Fault, FaultKind, History } from "./history.ts";
import { type Member, openRig, type Rig } from "./rig.ts";
import { Users } from "./users.ts";
import { drawJob, type Job, partsOf } from "./workload.ts";

export interface FailurePlan {
  seed: string;
  cells: number;
  /** Each has an equal share of the cells, which start around it. */
  faults: FaultKind[];
  /** How many cells are open at once, at most. */
  atOnce: number;
  /** Whether another process takes the place of one that is killed. */
  replaces: boolean;
  leaseMs: number;
  /** A guard against hangs: how long a failure, or the last cells, may take. */
  patienceMs: number;
  flags?: string[];
}

const USERS = ["ada", "bob", "cy"];
const IDLE_MS = 200;
const LONG_MS = 1200;
const WRITE_MS = 30;

export async function runFailureTest(plan: FailurePlan): Promise<History> {
  const timing = { leaseMs: plan.leaseMs, idleMs: IDLE_MS };
  const rig = await openRig({ timing, users: USERS, writeMs: WRITE_MS, flags: plan.flags });
  try {
    return await new Trial(rig, plan).run();
  } finally {
    await rig.close();
  }
}

class Trial {
  readonly #history: History;
  readonly #random: Random;
  readonly #users: Users;
  readonly #open = new Set<Promise<void>>();
  readonly #killed = new Set<Member>();
  #jobs = 0;

  constructor(
    private readonly rig: Rig,
    private readonly plan: FailurePlan,
  ) {
    this.#history = { attempts: [], entries: rig.ledger.entries, answers: [], faults: [], incidents: [] };
    this.#random = new Random(plan.seed);
    this.#users = new Users(rig, this.#history, new Random(`${plan.seed} users`));
  }

  async run(): Promise<History> {
    const { rig, plan } = this;
    const users = this.#users;
    const kinds = ["front", "front", "worker", "worker", "worker"] as const;
    users.fronts = (await Promise.all(kinds.map((kind) => rig.add(kind)))).slice(0, 2);
    const person = users.person();
    try {
      for (const [index, kind] of plan.faults.entries()) {
        const share = Math.round((plan.cells * (index + 1)) / plan.faults.length) - this.#jobs;
        await this.#within(`the cells before "${kind}"`, this.#startCells(share >> 1));
        await this.#within(kind, Promise.all([this.#fail(kind), this.#startCells(share - (share >> 1))]));
      }
      await this.#within("the last cells", Promise.all(this.#open));
    } catch (error) {
      this.#history.incidents.push(String(error));
    }
    users.isOver = true;
    await this.#within("the audit", Promise.all([person, this.#audit()]));
    return this.#history;
  }

  async #within(what: string, work: Promise<unknown>): Promise<void> {
    const done = new AbortController();
    const late = sleep(this.plan.patienceMs, undefined, done).then(() => Promise.reject(new Error(`${what}: no end`)));
    await Promise.race([work, late]).finally(() => done.abort());
  }

  async #startCells(count: number): Promise<void> {
    for (let left = count; left > 0; left--) {
      while (this.#open.size >= this.plan.atOnce) await Promise.race(this.#open);
      this.#keep(this.#users.model(drawJob(this.#random, `j${this.#jobs++}`, USERS, LONG_MS)));
      await sleep(WRITE_MS);
    }
  }

  #keep(work: Promise<void>): void {
    const open: Promise<void> = work.finally(() => this.#open.delete(open));
    this.#open.add(open);
  }

  /** Each failure strikes while a write is in flight, of a cell that then has an approval and more writes before it. */
  async #fail(kind: FaultKind): Promise<void> {
    const { rig, plan } = this;
    const users = this.#users;
    const id = `f${this.#history.attempts.length}`;
    const guarded = { kind: "guarded", approved: true, thinkMs: 0 } as const;
    const steps: Job["steps"] = [{ kind: "write" }, { kind: "write" }, { kind: "write" }, guarded];
    const job: Job = { id, user: "owner", steps, patience: Infinity };
    const holding = rig.ledger.hold(({ key }) => key.startsWith(`${id}.`) && partsOf(key).step === 1);
    const caught = users.model(job);
    this.#keep(caught);
    const write = await Promise.race([holding, caught]);
    // On a busy machine the cell can have lost its worker just before that write.
    if (!write) return users.isOver ? undefined : this.#fail(kind);
    const worker = rig.members.find(({ name }) => name === write.sender) as Member;
    const fault: Fault = { kind, from: Date.now(), to: Infinity };
    this.#history.faults.push(fault);
    let replacement: Promise<unknown> | undefined;
    if (kind === "kill a worker") {
      await this.#kill(worker, fault);
      replacement = plan.replaces ? rig.add("worker") : undefined;
    } else if (kind === "kill a front end") {
      const front = users.front;
      await this.#kill(front, fault);
      users.fronts = users.fronts.filter((other) => other !== front);
      replacement = plan.replaces ? rig.add("front").then((next) => users.fronts.push(next)) : undefined;
    } else if (kind === "pause a worker") {
      fault.victim = worker.name;
      worker.signal("SIGSTOP");
      // It wakes to this answer, upon which its copy of the script asks for the next write.
      write.answer();
      await caught;
      worker.signal("SIGCONT");
    } else {
      await (kind === "stop PostgreSQL" ? rig.postgres.stop("immediate") : rig.temporal.stop());
      write.answer();
      const probe = await users.start({ ...job, id: `${id}p` }, 1);
      fault.probe = probe.heard[0];
      await (kind === "stop PostgreSQL" ? rig.postgres : rig.temporal).start();
      this.#keep(users.follow(probe));
    }
    fault.to = Date.now();
    write.answer();
    await Promise.all([caught, replacement]);
  }

  async #kill(victim: Member, fault: Fault): Promise<void> {
    fault.victim = victim.name;
    this.#killed.add(victim);
    victim.signal("SIGKILL");
    await victim.ended;
  }

  async #audit(): Promise<void> {
    const { rig } = this;
    for (const member of rig.members) {
      const { name, child, seen } = member;
      const end = child.exitCode ?? child.signalCode;
      if (end !== null && !this.#killed.has(member)) this.#history.incidents.push(`${name} ended with ${end}`);
      const alarming = seen.stderr.split("\n").filter((line) => line && !/^\{"level":"(info|warn)"/.test(line));
      for (const line of alarming) this.#history.incidents.push(`${name} said ${line}`);
    }
    const cells = await query(rig.postgres.url, "select id, status, output, words from cells");
    for (const { id, status, output, words } of cells) {
      type Calls = { calls: { preview: string; status: string; isWrite: boolean }[] };
      const { calls } = await rig.api<Calls>(this.#users.front, `/runs/${id}/calls`);
      const attempt: Attempt = this.#users.attemptOf(/<(.*?)>/.exec(words as string)?.[1] as string);
      attempt.kept = {
        status: status as string,
        output: JSON.parse((output as string) ?? '""'),
        calls: calls.flatMap(({ preview, status, isWrite }) => (isWrite ? { ...JSON.parse(preview), status } : [])),
      };
    }
  }
}
