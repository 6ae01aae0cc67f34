// Each job at a usual size and at ten times that. Neither its time nor its memory may grow faster than it does.
import { join } from "node:path";
import { type Conversation, createRuntime, type RuntimeOptions, type Tool } from "toolcell";
import { sqlite } from "toolcell/sqlite";
import { median, printTable } from "./lib/measure.ts";
import { expectText, inChild, measure } from "./stress/child.ts";

interface Job {
  name: string;
  usual: number;
  work(size: number, open: (options?: RuntimeOptions) => Promise<Conversation>): Promise<void>;
}

const ROUNDS = 3;
/** Over ten, for the noise of the measurement. */
const LINEAR = 15;
/** Less than this is lost in the comings and goings of the heap. */
const NOISE_MB = 5;

const TOOLS: Tool[] = [
  { name: "read", readOnly: true, execute: ({ n }) => n },
  { name: "write", execute: ({ n }) => n },
  {
    name: "rows",
    readOnly: true,
    execute: ({ length }) => Array.from({ length }, (_, id) => ({ id, note: "x".repeat(80) })),
  },
];

async function run(
  conversation: Conversation,
  code: string,
  wanted: string | number,
  callId?: string,
): Promise<string> {
  const result = await conversation.call("codemode", { code }, { callId });
  // A failure quotes its line, which may have what is wanted.
  expectText(result.status, code.endsWith("missing") ? "failed" : "completed");
  expectText(result, new RegExp(`${wanted}`));
  return result.cellId as string;
}

const loop = (size: number, body: string): string => `for (let n = 0; n < ${size}; n++) ${body};`;
const script = (name: string, usual: number, code: (size: number) => string): Job => ({
  name,
  usual,
  work: async (size, open) => void (await run(await open(), `${code(size)}; return "end" + ${size}`, `end${size}`)),
});

const JOBS: Job[] = [
  {
    name: "Tools in the catalog: declare, search, list and call",
    usual: 2000,
    async work(length, open) {
      const tools = Array.from({ length }, (_, n): Tool => {
        const inputSchema = { type: "object", properties: { [`field${n}`]: { type: "string", description: "An id" } } };
        const description = `Finds the orders of shop${n} by region, status and date.`;
        return {
          name: `shop${n}`,
          namespace: `n${n % 50}`,
          exposure: "deferred",
          description,
          inputSchema,
          execute: () => n,
        };
      });
      const conversation = await open({ tools });
      await conversation.tools();
      const code = `const [{ name }] = await searchTools("shop7 orders"); return [await tools[name]({}), ALL_TOOLS.length]`;
      await run(conversation, code, `7,${length}`);
    },
  },
  script("Rows of 100 bytes in a result", 20_000, (length) => `(await tools.rows({ length: ${length} })).at(-1).id`),
  script("Lines of output", 9000, (size) => loop(size, `text("x".repeat(100))`)),
  {
    name: "Keys in the store, and then 100 scripts that change one",
    usual: 5000,
    async work(size, open) {
      const conversation = await open();
      await run(conversation, `${loop(size, `store("key" + n, n)`)} return load("key7")`, 7);
      for (let n = 0; n < 100; n++) await run(conversation, `store("key7", ${n}); return load("key8")`, 8, `call_${n}`);
    },
  },
  script("Reads in sequence", 5000, (size) => loop(size, "await tools.read({ n })")),
  script(
    "Reads in parallel",
    5000,
    (size) => `await Promise.all([...Array(${size}).keys()].map((n) => tools.read({ n })))`,
  ),
  script("Writes in sequence", 500, (size) => loop(size, "await tools.write({ n })")),
  {
    name: "Writes in parallel, a failure, and its resume",
    usual: 2000,
    async work(size, open) {
      const conversation = await open();
      const writes = `await Promise.all([...Array(${size}).keys()].map((n) => tools.write({ n })));`;
      const failed = await run(conversation, `${writes} missing`, `${size} done`);
      await run(
        conversation,
        `// @options: {"resume": "${failed}"}\n${writes} return 1`,
        `Script completed.* ${size} `,
      );
    },
  },
  {
    name: "Scripts in a conversation's history, and then a branch from the first",
    usual: 1000,
    async work(size, open) {
      const conversation = await open();
      for (let n = 0; n < size; n++) await run(conversation, `store("n", ${n}); return "ok"`, "ok", `call_${n}`);
      await run(await conversation.fork({ after: "call_0" }), `return "n=" + load("n")`, "n=0");
    },
  },
];

const [index, size, storage] = process.argv.slice(2);
if (index) {
  await measure(async (folder) => {
    let files = 0;
    const open = async (options: RuntimeOptions = { tools: TOOLS }): Promise<Conversation> => {
      const kept = storage === "SQLite" && { storage: await sqlite(join(folder, `${files++}.db`)) };
      return (await createRuntime({ ...options, ...kept })).conversation();
    };
    const job = JOBS[Number(index)] as Job;
    const warm = await open();
    await job.work(job.usual / 10, (options) => (options ? open(options) : Promise.resolve(warm)));
    return () => job.work(Number(size), (options) => (options ? open(options) : warm.fork()));
  });
}

const rows = [["Job", "Usual size", "Storage", "Ms", "At ten times", "Ratio", "MB", "At ten times", "Ratio"]];
for (const [index, { name, usual }] of JOBS.entries()) {
  for (const storage of ["memory", "SQLite"]) {
    const runs = [usual, 10 * usual].map((size) =>
      Array.from({ length: ROUNDS }, () => inChild(import.meta.url, [index, size, storage])),
    );
    const figures = (["ms", "mb"] as const).flatMap((unit) => {
      const [small = 0, large = 0] = runs.map((costs) => median(costs.map((cost) => cost[unit])));
      const ratio = large / (unit === "mb" ? Math.max(small, NOISE_MB) : small);
      if (ratio > LINEAR) process.exitCode = 1;
      return [small.toFixed(0), large.toFixed(0), `${ratio.toFixed(1)}x`];
    });
    rows.push([...(storage === "memory" ? [name, usual.toLocaleString("en")] : ["", ""]), storage, ...figures]);
  }
}
printTable(rows);
