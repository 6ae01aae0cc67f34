// The ground truth: what the tools really did, in a file that the runtime knows nothing of.
import { appendFileSync, readFileSync, statSync } from "node:fs";

export interface Effect {
  /** `sent`: the tool was entered. `applied`: the write happened. `ended`: the tool returned or threw. */
  kind: "sent" | "applied" | "ended";
  /** No two writes of a workload have the same. */
  key: string;
  /** Which of the run's processes. */
  life: number;
  /** Different for each execution, and given to the script as the result. */
  receipt: string;
}

/** `at` is its place in the file. */
export type LoggedEffect = Effect & { at: number };

/** One system call, so a kill leaves the whole line or none of it. */
export function logEffect(file: string, effect: Effect): void {
  appendFileSync(file, `${JSON.stringify(effect)}\n`);
}

/** The `at` of the next effect. */
export function endOfEffects(file: string): number {
  return statSync(file).size;
}

export function readEffects(file: string): LoggedEffect[] {
  const lines = readFileSync(file, "latin1").matchAll(/.+/g);
  return Array.from(lines, (line) => ({ ...JSON.parse(line[0]), at: line.index }));
}

/** The entries into a tool that it has not come out of. */
export function unended(effects: readonly LoggedEffect[]): LoggedEffect[] {
  const ended = new Set(effects.flatMap(({ kind, receipt }) => (kind === "ended" ? receipt : [])));
  return effects.filter(({ kind, receipt }) => kind === "sent" && !ended.has(receipt));
}
