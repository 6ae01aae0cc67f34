// Plays the model in one conversation, and the host that goes on with it after a kill.
//
// A call that is repeated after it has resolved is a new call, even if its result has died with the host. So an
// unanswered call is made again only where the effects prove that it was cut off. All else follows from results alone.
import type { CallResult } from "toolcell";
import { Random } from "../lib/random.ts";
import { endOfEffects, readEffects, unended } from "./effects.ts";
import type { Attempt, Heard, JobHistory } from "./history.ts";
import type { Supervisor } from "./supervisor.ts";
import { awaitedKeys, drawJob, linesOf, type ScriptJob, scriptOf, type Write } from "./workload.ts";

const PREFIXES = { exec: "// @exec:", codemode: "// @options:" };
const WINDOW_MS = 60;

export interface Stage {
  seed: string;
  effects: string;
  supervisor: Supervisor;
  jobs: JobHistory[];
  /** Once for each cell and process that a result names as rebuilt. */
  rebuilt: Set<string>;
  /** For each of those that went on: from the start of its process to the first `wait` with new output or the end. */
  recoveryMs: number[];
  /** How many cut-off calls were made again under the same id. */
  repeats: number;
}

export class Model {
  readonly #workload: Random;
  readonly #whims: Random;
  #calls = 0;

  constructor(
    private readonly stage: Stage,
    private readonly conversation: string,
  ) {
    // Two streams, so that the jobs do not depend on where the kills land.
    this.#workload = new Random(`${stage.seed} jobs ${conversation}`);
    this.#whims = new Random(`${stage.seed} whims ${conversation}`);
  }

  async work(goesOn: () => boolean): Promise<void> {
    for (let number = 0; goesOn(); number++) {
      const job = drawJob(this.#workload, `${this.conversation}${number}`);
      const attempts: Attempt[] = [];
      this.stage.jobs.push({ job, conversation: this.conversation, attempts });
      await (job.kind === "direct" ? this.#direct(job.write, attempts) : this.#script(job, attempts));
    }
  }

  async #direct({ tool, key }: Write, attempts: Attempt[]): Promise<void> {
    while (!(await this.#call(this.#begin(attempts, true), "codemode", tool, { key }, key))) {
      if (!this.#isCutOff([key])) return;
      this.stage.repeats++;
    }
  }

  async #script(job: ScriptJob, attempts: Attempt[]): Promise<void> {
    const resumable: string[] = [];
    let isFixed = false;
    for (;;) {
      const attempt = this.#begin(attempts, isFixed);
      const options = { resume: resumable.at(-1), ...(job.kind === "exec" && { yield_time_ms: this.#window() }) };
      const code = `${PREFIXES[job.kind]} ${JSON.stringify(options)}\n${scriptOf(job, isFixed)}`;
      const callId = this.#callId();
      const heard = await this.#call(attempt, job.kind, job.kind, { code }, callId);
      attempt.cellId = this.stage.supervisor.cellIds.get(callId);
      if (!attempt.cellId && !heard) continue;
      if (!heard && this.#isCutOff(awaitedKeys(job), attempt.from)) {
        this.stage.repeats++;
        // The result names the first cell, which is known already. If a second one runs, the effects show it.
        await this.#call({ ...attempt, results: [] }, job.kind, job.kind, { code }, callId);
      }
      if (heard?.text.includes("was not found in this conversation")) {
        attempt.told = "unstored";
        resumable.pop();
        continue;
      }
      attempt.told = heard && endOf(heard);
      if (job.kind === "exec") await this.#follow(attempt, attempts.length === 1 ? job.patience : Infinity);
      if (attempt.told === "unstored") continue;
      // A codemode cell dies with its process. It has told nothing, and is resumed as it is.
      if (attempt.told === "completed" || (attempt.told && (isFixed || !job.resumes))) return;
      isFixed ||= attempt.told !== undefined;
      resumable.push(attempt.cellId as string);
    }
  }

  async #follow(attempt: Attempt, patience: number): Promise<void> {
    const { supervisor, rebuilt, recoveryMs } = this.stage;
    let recovering: number | undefined;
    while (!attempt.told) {
      attempt.askedToTerminate = attempt.results.length >= patience;
      const input = { cell_id: attempt.cellId, yield_time_ms: this.#window(), terminate: attempt.askedToTerminate };
      const heard = await this.#call(attempt, "exec", "wait", input, this.#callId());
      if (!heard || !supervisor.life) continue;
      attempt.told = endOf(heard);
      const { number, spawnedAt } = supervisor.life;
      if (heard.text.includes("rebuilt after a restart")) {
        rebuilt.add(`${attempt.cellId} ${number}`);
        recovering = number;
      }
      if (recovering === number && (attempt.told || linesOf(heard.text).length > 0)) {
        recoveryMs.push(performance.now() - spawnedAt);
        recovering = undefined;
      }
    }
  }

  /** Whether a kill has met one of these writes inside its tool. */
  #isCutOff(keys: readonly string[], since = 0): boolean {
    return unended(readEffects(this.stage.effects)).some(({ key, at }) => at >= since && keys.includes(key));
  }

  #begin(attempts: Attempt[], isFixed: boolean): Attempt {
    const attempt: Attempt = { from: endOfEffects(this.stage.effects), isFixed, results: [] };
    attempts.push(attempt);
    return attempt;
  }

  async #call(
    attempt: Attempt,
    dialect: ScriptJob["kind"],
    name: string,
    input: unknown,
    callId: string,
  ): Promise<Heard | undefined> {
    const { conversation } = this;
    const result = await this.stage.supervisor.ask({ kind: "call", conversation, dialect, name, input, callId });
    const heard = result && { status: result.status, text: textOf(result), calls: result.calls };
    attempt.results.push(heard ?? "cut");
    return heard;
  }

  #callId(): string {
    return `${this.conversation}-call-${this.#calls++}`;
  }

  #window(): number {
    return this.#whims.below(WINDOW_MS);
  }
}

export function textOf({ content }: CallResult): string {
  return content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
}

function endOf({ status, text }: Heard): Attempt["told"] {
  if (status === "running" || status === "awaiting_approval") return undefined;
  if (!/^exec cell \w+ not found/m.test(text)) return status;
  return (/It has ended \((\w+)\)/.exec(text)?.[1] as Attempt["told"]) ?? "unstored";
}
