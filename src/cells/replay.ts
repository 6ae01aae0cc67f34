import type { Pool } from "../pool/pool.ts";
import { Seat } from "../pool/seat.ts";
import type { Outcome, Output } from "../sandbox/protocol.ts";
import { answerFromStart } from "./cell.ts";
import type { Journal } from "./journal.ts";
import { StagedStore, type Writes } from "./store.ts";

export interface Replay {
  outputs: Output[];
  writes: Writes;
  outcome: Outcome | { kind: "diverged"; reason: string };
}

/** Runs a recorded cell again, in one turn. It has no way to reach a tool. */
export function replay(pool: Pool, { start, entries }: Pick<Journal, "start" | "entries">): Promise<Replay> {
  const inputs = entries.flatMap((entry) => (entry.kind === "input" ? [entry.input] : []));
  const ticks = entries.filter((entry) => entry.kind === "tick");
  const answers = entries.filter((entry) => entry.kind === "answer").reverse();
  const requests = entries.filter((entry) => entry.kind === "call" || entry.kind === "helper").reverse();
  const end = entries.find((entry) => entry.kind === "end");
  const store = new StagedStore(start.store);
  const outputs: Output[] = [];

  return new Promise((resolve) => {
    const finish = (outcome: Replay["outcome"]): void => {
      pool.release(seat);
      resolve({ outputs, writes: store.writes, outcome });
    };
    const stopIfForced = (): boolean => {
      const reached = end?.forced === true && outputs.length === end.outputs && requests.length === 0;
      if (reached) finish(end.outcome);
      return reached;
    };
    const seat = new Seat({
      nextTurn: () => ({ kind: "start", script: start.script, playback: { inputs, ticks } }),
      answer: (question) => answerFromStart(question, start, store, () => answers.pop()?.text),
      effect(effect) {
        if (effect.kind === "call" || effect.kind === "helper") {
          const [asked, recorded] = [JSON.stringify(effect), JSON.stringify(requests.pop() ?? "nothing")];
          if (asked !== recorded) finish({ kind: "diverged", reason: `it asked for ${asked}, not ${recorded}` });
        } else if ("data" in effect || effect.kind === "text" || effect.kind === "console") {
          outputs.push(effect);
        }
        stopIfForced();
      },
      turnEnded(turn) {
        finish(
          turn.kind === "ended" ? turn.outcome : { kind: "diverged", reason: "it waits for more than was recorded" },
        );
      },
    });
    if (!stopIfForced()) pool.wake(seat);
  });
}
