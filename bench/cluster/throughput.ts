// Cells a second as workers are added, and then the time for a cell to go on as they are taken away.
import { setTimeout as sleep } from "node:timers/promises";
import { printTable } from "../lib/measure.ts";
import { SLOW_MS } from "./ledger.ts";
import { complete, keepBusy, SPENDERS, watchCpu } from "./load.ts";
import type { Member, Rig } from "./rig.ts";

/** Few, so that slow cells fill them before they fill this machine. */
const SLOTS = 4;
const CLIENTS = 16;
const WARM_UP_MS = 4000;
const MEASURE_MS = 8000;

const write = (key: string): string => `await tools.openapi__ledger__write({ key: "${key}" })`;

export async function measureThroughput(rig: Rig, front: Member, users: string[]): Promise<Member[]> {
  const workers: Member[] = [];
  const rows: string[][][] = [[], []];
  for (const count of [1, 2, 4]) {
    const more = Array.from({ length: count - workers.length }, () => rig.add("worker", { slots: SLOTS }));
    workers.push(...(await Promise.all(more)));
    const kinds = [
      { name: "One write", code: write("load"), clients: CLIENTS },
      {
        name: `One call of ${SLOW_MS / 1000} s`,
        code: 'await tools.openapi__ledger__slow({ key: "load" })',
        clients: 1.25 * SLOTS * count,
      },
    ];
    for (const [index, { name, code, clients }] of kinds.entries()) {
      let done = 0;
      const stop = keepBusy(clients, async (client) => {
        await complete(rig, front, { user: users[client % users.length] as string, conversation: `c${client}` }, code);
        done++;
      });
      await sleep(WARM_UP_MS);
      const [before, cpu] = [done, watchCpu(rig)];
      await sleep(MEASURE_MS);
      const [cells, { seconds, spent, idle }] = [done - before, cpu()];
      await stop();
      const costs = spent.map((total) => ((1000 * total) / cells).toFixed(1));
      rows[index]?.push([name, `${count}`, (cells / seconds).toFixed(1), ...costs, `${(100 * idle).toFixed(0)}%`]);
    }
  }
  const [first, ...others] = SPENDERS;
  printTable([["Cell", "Workers", "Cells a second", `CPU ms a cell: ${first}`, ...others, "Idle"], ...rows.flat()]);
  return workers;
}

/** From the signal to a worker with a write in flight, until the cell's next write comes from another. */
export async function measureFailOver(rig: Rig, front: Member, workers: Member[]): Promise<void> {
  const rows: string[][] = [];
  for (const signal of ["SIGTERM", "SIGKILL"] as const) {
    const holding = rig.ledger.hold(() => true);
    const code = `${write("first")}.catch(() => {}); ${write("next")}`;
    const ended = complete(rig, front, { user: "owner", conversation: signal }, code);
    const first = await holding;
    const worker = workers.find(({ name }) => name === first.sender) as Member;
    const from = Date.now();
    worker.signal(signal);
    await (signal === "SIGTERM" ? worker.says(/"draining"/).then(() => sleep(100)) : worker.ended);
    first.answer();
    await Promise.all([ended, worker.ended]);
    const next = rig.ledger.entries.at(-1);
    if (next?.key !== "next" || next.sender === first.sender) throw new Error("The cell has not changed workers.");
    rows.push([signal, `${next.at - from}`]);
  }
  printTable([["A worker gets", "Ms until its cell goes on elsewhere"], ...rows]);
}
