// The jobs that a seed stands for, and their scripts. A script prints a numbered line for each step. The first and the
// last step are writes, so a cell that is caught in its first write has another to send.
import type { Random } from "../lib/random.ts";

export type Step =
  | { kind: "write" | "read" | "yield" }
  | { kind: "guarded"; approved: boolean; thinkMs: number }
  | { kind: "sleep"; ms: number };

export interface Job {
  id: string;
  user: string;
  steps: Step[];
  /** After how many results the model terminates the cell, if it still runs. */
  patience: number;
}

export interface Line {
  line: number;
  /** Of a call. */
  receipt?: string;
  /** The code of a call's error. */
  error?: string;
}

/** Half of the waits for a person or a timer last `longMs`, which puts the cell to sleep. */
export function drawJob(random: Random, id: string, users: string[], longMs: number): Job {
  const waitMs = (): number => random.pick([20, longMs]);
  const choices: (() => Step)[] = [
    () => ({ kind: "write" }),
    () => ({ kind: random.pick(["read", "yield"]) }),
    () => ({ kind: "guarded", approved: !random.oneIn(4), thinkMs: waitMs() }),
    () => ({ kind: "sleep", ms: waitMs() }),
  ];
  const middle = Array.from({ length: 1 + random.below(4) }, () => random.pick(choices)());
  const steps: Step[] = [{ kind: "write" }, ...middle, { kind: "write" }];
  return { id, user: random.pick(users), steps, patience: random.oneIn(10) ? 2 + random.below(2) : Infinity };
}

/** A key names a cell and a step. */
export function partsOf(key: string): { name: string; step: number } {
  const [name = "", step] = key.split("/");
  return { name, step: Number(step) };
}

/** Each line has a random number and the time, which a cell that is rebuilt wrongly would change. */
export function scriptOf(name: string, steps: readonly Step[]): string {
  const codeOf = (step: Step, line: number): string => {
    if (step.kind === "yield") return `yield_control(); say(${line});`;
    if (step.kind === "sleep") return `await new Promise((done) => setTimeout(done, ${step.ms})); say(${line});`;
    return `say(${line}, await send(tools.openapi__ledger__${step.kind}, "${name}/${line}"));`;
  };
  return `// <${name}>
const say = (line, facts) => text(JSON.stringify({ line, ...facts, random: Math.random(), now: Date.now() }));
const send = (tool, key) => tool({ key }).then(({ data }) => ({ receipt: data }), ({ code }) => ({ error: code }));
${steps.map(codeOf).join("\n")}`;
}
