// The three engines behind one interface, each with the same host tools.
import { CodemodeSandbox } from "@earendil-works/pi-codemode";
import { run, setMaxWorkers } from "run";
import { createRuntime } from "toolcell";

export interface Engine {
  /** Resolves with the script's result as text, and rejects if the script fails. */
  execute(source: string): Promise<string>;
  close(): Promise<unknown>;
}

const add = async ({ n }: { n: number }): Promise<number> => n + 1;
const inputSchema = { type: "object", properties: { n: { type: "integer" } }, required: ["n"] };

export const AT_ONCE = 64;
/** 5 MB as JSON. */
export const ORDERS = Array.from({ length: 40_000 }, (_, id) => ({
  id,
  customer: `customer-${(id * 7919) % 10_000}@example.com`,
  region: `region-${id % 12}`,
  status: id % 5 === 0 ? "late" : "shipped",
  cents: (id * 37) % 20_000,
  tags: ["web", "gift"],
}));
const orders = async (): Promise<unknown> => ORDERS;

export const ENGINES = {
  async Toolcell(): Promise<Engine> {
    const runtime = await createRuntime({
      tools: [
        { name: "add", inputSchema, execute: add },
        { name: "orders", execute: orders },
      ],
    });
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
    const sandbox = new CodemodeSandbox({
      tools: [
        { name: "add", execute: add as never },
        { name: "orders", execute: orders as never },
      ],
    });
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
    setMaxWorkers(AT_ONCE);
    return {
      async execute(source) {
        const limits = {
          maxBridgeRequests: 2000,
          maxInFlightBridgeRequests: 2000,
          maxHostFunctionOutputBytes: 16 << 20,
          memoryLimitBytes: 256 << 20,
        };
        const result = await run({ source, hostFunctions: { tools: { add, orders } }, limits });
        if (result.status !== "completed") throw new Error(JSON.stringify(result));
        return String(result.value);
      },
      close: async () => {},
    };
  },
};
