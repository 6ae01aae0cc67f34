import { isUnderWay } from "../../dialects/result.ts";
import { LIMITS } from "../../limits.ts";
import type { CallResult, Content, Conversation, DialectName } from "../../runtime/types.ts";
import { addUsage, NO_USAGE } from "../../usage.ts";

/** Runs a script to its end and gives its last result, with the usage of all. What a model would have read before that goes to `onOutput`. */
export async function follow(
  conversation: Conversation,
  dialect: DialectName,
  input: { code: string; inputs: Record<string, string> | undefined },
  signal: AbortSignal,
  onOutput: (content: Content[]) => void,
): Promise<CallResult> {
  let result = await conversation.call(dialect, input, { signal });
  let { usage } = result;
  while (isUnderWay(result)) {
    // The last block tells a model how to wait. The first is the status header, which says nothing new when alone.
    if (result.content.length > 2) onOutput(result.content.slice(0, -1));
    // No later script can fetch what a budget would cut, so the budget covers all that a script can print.
    const wait = { cell_id: result.cellId, max_tokens: LIMITS.outputChars };
    // An abort only ends an observation. The cell has to be terminated as well.
    result = signal.aborted
      ? await conversation.call("wait", { ...wait, terminate: true })
      : await conversation.call("wait", wait, { signal });
    if (result.usage) usage = addUsage(usage ?? NO_USAGE, result.usage);
  }
  return { ...result, usage };
}
