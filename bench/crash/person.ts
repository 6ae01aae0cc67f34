import { setTimeout as sleep } from "node:timers/promises";
import { Random } from "../lib/random.ts";
import { endOfEffects } from "./effects.ts";
import type { Answer } from "./history.ts";
import type { Stage } from "./model.ts";

const AWAY_MS = 40;

/** Plays the person who looks at the queue now and then. The same write always gets the same answer. */
export async function answerApprovals(
  { seed, supervisor, effects }: Stage,
  answers: Answer[],
  goesOn: () => boolean,
): Promise<void> {
  const random = new Random(`${seed} person`);
  while (goesOn()) {
    for (const { id: approval, args } of (await supervisor.ask({ kind: "pending" })) ?? []) {
      const { key } = args as { key: string };
      const approved = !new Random(`${seed} ${key}`).oneIn(4);
      const answer: Answer = { approval, key, approved, at: endOfEffects(effects), acknowledged: false };
      answers.push(answer);
      const accepted = await supervisor.ask({ kind: "answer", approval, approved });
      answer.acknowledged = accepted === true;
      if (accepted === undefined) break;
    }
    await sleep(random.below(AWAY_MS));
  }
}
