/** Yields what is wrong in a history. */
export type Oracle<History> = (history: History) => Iterable<string>;

/** Gives the function that lists the violations of each oracle. */
export function judgeBy<History>(
  oracles: Record<string, Oracle<History>>,
): (history: History) => [oracle: string, violations: string[]][] {
  return (history) => Object.entries(oracles).map(([name, oracle]) => [name, [...oracle(history)]]);
}
