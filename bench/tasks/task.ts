import type { World } from "./world.ts";

export type Call = [name: string, args: object];

/** A scripted model. It yields the calls of one reply, and is given their results as the agent sent them. */
export type Turns<Answer = string> = Generator<Call[], Answer, string[]>;

export interface Task {
  name: string;
  prompt: string;
  /** A small catalog, whose tools are not deferred. Default: all tools of the three servers, deferred. */
  only?: string[];
  /** What the model searches for when the tools are deferred, be it with `tool_search` or in a script. */
  query: string;
  direct(): Turns;
  code(): Turns;
  /** `answer` is the last line of the model's last message. */
  check(answer: string, world: World): boolean;
}

export function* call(...one: Call): Turns {
  const [result = ""] = yield [one];
  return result;
}

/** Gives what the script has printed. */
export function* script(...lines: string[]): Turns {
  const result = yield* call("codemode", { code: lines.join("\n") });
  const output = /^Script completed\n.*\nOutput:\n([\s\S]*)/.exec(result)?.[1];
  if (output === undefined) throw new Error(result);
  return output;
}

const wordsIn = (text: string): string[] => text.toLowerCase().match(/[a-z\d]+/g) ?? [];

/** The answer has these words and no other, in any order, case and punctuation. */
export function says(...expected: (string | number)[]): (answer: string) => boolean {
  const sorted = (text: string): string => wordsIn(text).sort().join();
  return (answer) => sorted(answer) === sorted(expected.join(" "));
}
