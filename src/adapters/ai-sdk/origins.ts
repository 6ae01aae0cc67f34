import type { ToolExecutionOptions } from "ai";
import type { SourceContext } from "../../catalog/tool.ts";
import type { CallResult, Conversation, ConversationEvent } from "../../runtime/types.ts";

/** Which call of the SDK started each open cell. Requests may share a tool set, and none may get another's context. */
export class Origins {
  readonly #byCell = new Map<string, ToolExecutionOptions>();

  call(conversation: Conversation, name: string, input: unknown, options: ToolExecutionOptions): Promise<CallResult> {
    const { toolCallId: callId, abortSignal: signal } = options;
    let cellId: string | undefined;
    const listener = (event: ConversationEvent): void => {
      if (event.type === "cell_started" && event.callId === callId && !cellId) {
        cellId = event.cellId;
        this.#byCell.set(cellId, options);
      } else if (event.type === "cell_ended" && event.cellId === cellId) {
        this.#byCell.delete(event.cellId);
        conversation.off("event", listener);
      }
    };
    // A cell starts before `call` first waits, which tells it from others with the id: some providers reuse ids.
    conversation.on("event", listener);
    const result = conversation.call(name, input, { callId, signal });
    if (!cellId) conversation.off("event", listener);
    return result;
  }

  /** What the SDK would give the tool, with the id and the signal of the nested call. */
  optionsFor({ cellId, callId, signal }: SourceContext): ToolExecutionOptions {
    const origin = cellId === undefined ? undefined : this.#byCell.get(cellId);
    return { messages: [], ...origin, toolCallId: callId, abortSignal: signal };
  }
}
