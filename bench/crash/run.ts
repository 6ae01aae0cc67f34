// One run of the crash test. The seed fixes the jobs, the answers and the delay of each kill. Where in the work a kill
// lands also depends on the machine's timing, so a seed makes a fault likely to come back, not certain.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Random } from "../lib/random.ts";
import { audit, checkIntegrity } from "./audit.ts";
import { readEffects, unended } from "./effects.ts";
import type { History } from "./history.ts";
import { Model, type Stage } from "./model.ts";
import { answerApprovals } from "./person.ts";
import { Supervisor } from "./supervisor.ts";

const CONVERSATIONS = ["a", "b", "c", "d", "e", "f"];
/** A runtime is ready as soon as its cells are being rebuilt, so a kill within this time meets their replay. */
const JITTER_MS = 40;
/** Other kills come after a number of results, so that a slow machine gets as much done between two as a fast one. */
const MOST_RESULTS = 80;
/** A guard against work that never ends. */
const HANG_MS = 30_000;

export interface CrashOptions {
  seed: string;
  kills: number;
  /** The built `host.ts`. */
  hostFile: string;
  /** An empty folder. */
  folder: string;
}

export interface CrashRun {
  history: History;
  /** Fewer than asked for, if an incident has ended the run. */
  kills: number;
  killsAtStartUp: number;
  killsInFlight: number;
  rebuilt: number;
  recoveryMs: number[];
  repeats: number;
}

export async function runCrashTest({ seed, kills, hostFile, folder }: CrashOptions): Promise<CrashRun> {
  const [database, effects] = [join(folder, "state.db"), join(folder, "effects.jsonl")];
  writeFileSync(effects, "");
  const history: History = { jobs: [], answers: [], effects: [], integrity: [], incidents: [] };
  const supervisor = new Supervisor(hostFile, { database, effects, seed }, history.incidents);
  const stage: Stage = {
    seed,
    effects,
    supervisor,
    jobs: history.jobs,
    rebuilt: new Set(),
    recoveryMs: [],
    repeats: 0,
  };
  const kill = async (): Promise<boolean> => {
    const wasReady = await supervisor.life?.kill();
    history.integrity.push(checkIntegrity(database));
    return wasReady === true;
  };
  const inTime = async (what: string, work: Promise<unknown>): Promise<void> => {
    const hangs = await Promise.race([work.then(() => false), sleep(HANG_MS, true, { ref: false })]);
    if (hangs) history.incidents.push(`process ${supervisor.life?.number} hangs in ${what}`);
  };

  let phase: "killing" | "finishing" | "over" = "killing";
  const models = CONVERSATIONS.map((id) => new Model(stage, id).work(() => phase === "killing"));
  const person = answerApprovals(stage, history.answers, () => phase !== "over");
  const random = new Random(`${seed} kills`);
  let count = 0;
  let killsAtStartUp = 0;
  let startUpMs = 100;
  try {
    for (; count < kills && history.incidents.length === 0; count++) {
      // The first kill may meet the creation of the database.
      const aim = count === 0 ? "start-up" : random.pick(["start-up", "rebuild", "work", "work", "work", "work"]);
      const life = supervisor.start();
      await inTime("loading", life.opening);
      const openedAt = performance.now();
      if (aim !== "start-up") {
        await inTime("start-up", life.ready);
        startUpMs = performance.now() - openedAt;
      }
      if (aim === "work") await inTime("its calls", supervisor.results(random.below(MOST_RESULTS)));
      await sleep(random.below(aim === "start-up" ? startUpMs : JITTER_MS));
      if (!(await kill())) killsAtStartUp++;
    }
    phase = "finishing";
    supervisor.start();
    await inTime("the last jobs", Promise.all(models));
    phase = "over";
    await inTime("the approvals", person);
    // No process closes in good order, so the audit finds only what a crash leaves.
    await kill();
    await inTime("start-up", supervisor.start().ready);
    if (history.incidents.length === 0) await audit(stage, database);
  } finally {
    phase = "over";
    await supervisor.life?.kill();
  }
  history.effects = readEffects(effects);
  const killsInFlight = new Set(unended(history.effects).flatMap(({ life }) => (life <= count ? life : []))).size;
  const { rebuilt, recoveryMs, repeats } = stage;
  return { history, kills: count, killsAtStartUp, killsInFlight, rebuilt: rebuilt.size, recoveryMs, repeats };
}
