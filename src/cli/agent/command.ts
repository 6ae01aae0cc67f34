import { LIMITS } from "../../limits.ts";
import { UsageError } from "../errors.ts";
import { readText } from "../read.ts";
import { answerOnce } from "./once.ts";
import { type AgentFlags, planOf } from "./open.ts";
import { converse } from "./session.ts";

/** UTF-8 takes at most three bytes for each unit of a JavaScript string. The agent enforces the exact limit. */
const MESSAGE_BYTES = 3 * LIMITS.messageChars;

export async function agent([extra]: string[], flags: AgentFlags): Promise<number> {
  if (extra !== undefined) {
    throw new UsageError(`"${extra}" is not an option. A command comes first, and a prompt in quotes after -p.`);
  }
  const plan = await planOf(flags);
  if (flags.prompt !== undefined || !process.stdin.isTTY) return answerOnce(plan, await promptOf(flags));
  if (flags.json) throw new UsageError('--json needs a prompt, as in toolcell --json -p "List the open tasks".');
  if (!process.stdout.isTTY) throw new UsageError("A conversation needs a terminal. For one answer, pass -p PROMPT.");
  return converse(plan);
}

/** Stdin is read only where it is the prompt, since a pipe that a parent leaves open would never end. */
async function promptOf({ prompt = "-" }: AgentFlags): Promise<string> {
  const text = prompt === "-" ? await readText("stdin", MESSAGE_BYTES, process.stdin) : prompt;
  if (text.trim() !== "") return text;
  const problem = prompt === "-" ? "There is no prompt on stdin" : "The prompt is empty";
  throw new UsageError(`${problem}. Pass -p PROMPT, pipe one in, or see toolcell --help.`);
}
