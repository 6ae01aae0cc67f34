// The three engines behind one interface, each with the same trivial host tool.
import { CodemodeSandbox } from "@earendil-works/pi-codemode";
import { run } from "run";
import { createRuntime } from "toolcell";

export interface Engine {
  /** Resolves with the script's result as text, and rejects if the script fails. */
  execute(source: string): Promise<string>;
  close(): Promise<unknown>;
}

const add = async ({ n }: { n: number }): Promise<number> => n + 1;
const inputSchema = { type: "object", properties: { n: { type: "integer" } }, required: ["n"] };

export const ENGINES = {
  async Toolcell(): Promise<Engine> {
    const runtime = await createRuntime({ tools: [{ name: "add", inputSchema, execute: add }] });
    const conversation = await runtime.conversation();
    let calls = 0;
    return {
      async execute(code) {
        const { status, content } = await conversation.call("codemode", { code }, { callId: `call_${calls++}` });
        const last = content.at(-1);
        if (status !== "completed" || last?.type !== "text") throw new Error(JSON.stringify(content));
        return last.text;
      },
      close: () => runtime.close(),
    };
  },

  async pi(): Promise<Engine> {
    const sandbox = new CodemodeSandbox({ tools: [{ name: "add", execute: add as never }] });
    return {
      async execute(source) {
        const result = await sandbox.execute(source);
        if (!result.ok) throw new Error(JSON.stringify(result));
        return String(result.value);
      },
      close: () => sandbox.close(),
    };
  },

  async run(): Promise<Engine> {
    return {
      async execute(source) {
        const limits = { maxBridgeRequests: 2000, maxInFlightBridgeRequests: 2000 };
        const result = await run({ source, hostFunctions: { tools: { add } }, limits });
        if (result.status !== "completed") throw new Error(JSON.stringify(result));
        return String(result.value);
      },
      close: async () => {},
    };
  },
};
