// What a large catalog costs: tokens in the first request, and time in each script.
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { type Conversation, createRuntime, type Source, type Tool } from "toolcell";
import { listData, readData } from "./lib/data.ts";
import { median, printTable, timeMs } from "./lib/measure.ts";

const MANY = 10_000;
const ROUNDS = 4000;

const servers = listData("catalogs").map((file) => readData<{ server: string; tools: Tool[] }>("catalogs", file));
const execute = (): number => 1;

/** The recorded tools as `toolcell/mcp` would supply them. */
function recorded(exposure: "deferred" | "direct"): Source {
  return {
    open(publish) {
      for (const { server: name, tools } of servers) {
        const namespace = `mcp__${name}`;
        const common = { namespace, exposure, execute, resultKind: "mcp" } as const;
        const own = tools.map((tool) => ({ ...tool, ...common, name: `${namespace}__${tool.name}` }));
        publish({ name, namespace, state: { kind: "ready" }, tools: own });
      }
      return { close: async () => {} };
    },
  };
}

const tokenRows: (string | number)[][] = [["First request", "Tools", "o200k tokens"]];
const total = servers.flatMap(({ tools }) => tools).length;
for (const [dialect, exposure] of [
  ["codemode", "deferred"],
  ["exec", "deferred"],
  ["codemode", "direct"],
] as const) {
  const runtime = await createRuntime({ sources: [recorded(exposure)] });
  const request = await (await runtime.conversation({ dialect })).tools();
  tokenRows.push([`\`${dialect}\`, ${exposure}`, total, countTokens(JSON.stringify(request))]);
  await runtime.close();
}
printTable(tokenRows);

const all = servers.flatMap(({ tools }) => tools);
const runtimes = await Promise.all(
  [1, MANY].map((length) => {
    const tools = Array.from({ length }, (_, i): Tool => ({ ...all[i % all.length], name: `tool_${i}`, execute }));
    return createRuntime({ tools });
  }),
);
const conversations: Conversation[] = await Promise.all(runtimes.map((runtime) => runtime.conversation()));
const times = conversations.map((): number[] => []);
// Each runtime has threads of its own, so they take turns in blocks, and only one is awake at a time.
for (let round = 0; round < ROUNDS * 2; round++) {
  const index = Math.floor(round / 100) % 2;
  const ms = await timeMs(async () => {
    const result = await conversations[index]?.call("codemode", { code: `return ${round}` });
    if (result?.status !== "completed") throw new Error(JSON.stringify(result));
  });
  if (round >= ROUNDS) times[index]?.push(ms);
}
await Promise.all(runtimes.map((runtime) => runtime.close()));
const [one = 0, many = 0] = times.map(median);
printTable([
  ["`return 1`, median ms", "1 tool", `${MANY} tools`, "Ratio"],
  ["Back to back", one.toFixed(3), many.toFixed(3), (many / one).toFixed(2)],
]);
