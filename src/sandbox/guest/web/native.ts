import { errorNamed, host, parse, stringify } from "../intrinsics.ts";

/** Runs a function of natives/ on the thread's own JavaScript. Arguments and result cross as JSON. */
export function native<Result>(name: string, ...args: unknown[]): Result {
  const answer = parse(host.native(name, stringify(args)));
  if (answer.length > 1) throw errorNamed(answer[1], answer[2]);
  return answer[0];
}
