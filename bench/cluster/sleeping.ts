// What a cell costs while it waits for a person.
import { setTimeout as sleep } from "node:timers/promises";
import { Connection, WorkflowClient } from "@temporalio/client";
import { query } from "../../test/fixtures/postgres.ts";
import { median, printTable } from "../lib/measure.ts";
import { SPENDERS, watchCpu } from "./load.ts";
import type { Member, Rig } from "./rig.ts";

const [WARM_UP, CELLS, CLIENTS, WOKEN] = [100, 600, 12, 11];
const QUIET_MS = 5000;

/** For each process: on a signal, it prints its heap after a collection. */
export const HEAP_FLAGS = [
  "--expose-gc",
  `--import=data:text/javascript,let n = 0; process.on("SIGUSR2", () => {
    gc(); console.log("heap", ++n, process.memoryUsage().heapUsed) })`,
];

const scriptOf = (key: string): string => `const { data } = await tools.openapi__ledger__read({ key: "${key}" });
await tools.openapi__ledger__write({ key: data });
text("Recorded " + data + ", and now asking.");
await tools.openapi__ledger__guarded({ key: "${key}" });`;

export async function measureSleeping(rig: Rig, front: Member, worker: Member, users: string[]): Promise<void> {
  const { url } = rig.postgres;
  const ids: string[] = [];
  let [started, samples] = [0, 0];

  async function fillTo(count: number) {
    const client = async (_: unknown, index: number): Promise<void> => {
      while (started < count) {
        const key = `s${started++}`;
        const speaker = { user: users[index % users.length] as string, conversation: key };
        const { cellId, text } = await rig.call(front, speaker, "exec", { code: scriptOf(key) });
        if (!cellId) throw new Error(text);
        ids.push(cellId);
      }
    };
    await Promise.all(Array.from({ length: CLIENTS }, client));
    const asleep = "select from placements where worker is null and sleeps_until is not null";
    while ((await query(url, asleep)).length < count) await sleep(200);
    await query(url, "vacuum full");
    const [size] = await query(url, "select pg_database_size(current_database()) as bytes");
    const heap = new RegExp(`^heap ${++samples} (\\d+)\n`, "m");
    for (const member of [front, worker]) member.signal("SIGUSR2");
    const heaps = await Promise.all([front, worker].map(async (member) => (await member.says(heap))[1]));
    return [size?.bytes, ...heaps].map(Number);
  }

  const before = await fillTo(WARM_UP);
  const after = await fillTo(WARM_UP + CELLS);
  const bytes = after.map((total, index) => ((total - (before[index] as number)) / CELLS).toFixed(0));
  const connection = await Connection.connect({ address: rig.temporal.address });
  const { historyLength, historySize } = await new WorkflowClient({ connection })
    .getHandle(ids.at(-1) as string)
    .describe();
  await connection.close();
  const cpu = watchCpu(rig);
  await sleep(QUIET_MS);
  const { seconds, spent } = cpu();

  const wakeMs: number[] = [];
  for (const { id } of (await rig.api<{ approvals: { id: string }[] }>(front, `/approvals?limit=${WOKEN}`)).approvals) {
    const [sending, from] = [rig.ledger.hold(() => true), Date.now()];
    await rig.api(front, "/approvals/answers", { ids: [id], approved: true });
    const { at, answer } = await sending;
    answer();
    wakeMs.push(at - from);
    await sleep(100);
  }
  printTable([
    ["A cell that sleeps", "Value"],
    ["Bytes in PostgreSQL, with indexes", bytes[0] as string],
    ["Events and bytes in Temporal's history", `${historyLength}; ${historySize}`],
    ["Bytes of heap in the front end that follows it", bytes[1] as string],
    ["Bytes of heap in a worker", bytes[2] as string],
    [
      `Share of a core while ${ids.length} sleep: ${SPENDERS.slice(0, 4).join("; ")}`,
      spent
        .slice(0, 4)
        .map((total) => `${((100 * total) / seconds).toFixed(1)}%`)
        .join("; "),
    ],
    ["Median ms from the answer to its write", median(wakeMs)],
  ]);
}
