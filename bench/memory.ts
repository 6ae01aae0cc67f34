// The resident memory and the CPU of cells that each wait on a tool, and the time to wake them all.
import { setTimeout as sleep } from "node:timers/promises";
import { createRuntime } from "toolcell";
import { printTable, timeMs } from "./lib/measure.ts";

const CELLS = 100_000;
const IDLE_MS = 15_000;

const waiting: (() => void)[] = [];
let allWaiting = (): void => {};
const runtime = await createRuntime({
  tools: [
    {
      name: "hold",
      execute: ({ id }, { signal }) =>
        new Promise((resolve, reject) => {
          signal.addEventListener("abort", reject);
          if (waiting.push(() => resolve(id)) === CELLS) allWaiting();
        }),
    },
  ],
});
const conversation = await runtime.conversation();

/** Of the whole process, with its worker threads. */
async function residentBytes(): Promise<number> {
  globalThis.gc?.();
  await sleep(500);
  return process.memoryUsage.rss();
}

for (let i = 0; i < 200; i++) await conversation.call("codemode", { code: `return ${i}` });
const before = await residentBytes();

let results: ReturnType<typeof conversation.call>[] = [];
const startMs = await timeMs(
  () =>
    new Promise<void>((resolve) => {
      allWaiting = resolve;
      results = Array.from({ length: CELLS }, (_, id) =>
        conversation.call("codemode", { code: `const id = ${id}; return (await tools.hold({ id })) === id;` }),
      );
    }),
);
const after = await residentBytes();
await sleep(IDLE_MS);
const cpuBefore = process.cpuUsage();
await sleep(IDLE_MS);
const { user, system } = process.cpuUsage(cpuBefore);

const wakeMs = await timeMs(async () => {
  for (const release of waiting) release();
  for (const { content } of await Promise.all(results)) {
    const last = content.at(-1);
    if (last?.type !== "text" || last.text !== "true") throw new Error(JSON.stringify(content));
  }
});
await runtime.close();

printTable([
  [
    "Waiting cells",
    "Resident KB a cell",
    "% of a core while they wait",
    "ms a cell to start and park",
    "ms a cell to wake and end",
  ],
  [
    CELLS,
    ((after - before) / CELLS / 1000).toFixed(1),
    ((user + system) / IDLE_MS / 10).toFixed(2),
    (startMs / CELLS).toFixed(2),
    (wakeMs / CELLS).toFixed(2),
  ],
]);
