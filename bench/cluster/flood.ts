// How long one user's short cell takes while another floods the only worker.
import { setTimeout as sleep } from "node:timers/promises";
import { median, printTable, timeMs } from "../lib/measure.ts";
import { complete, keepBusy } from "./load.ts";
import type { Member, Rig } from "./rig.ts";

const MEASURE_MS = 6000;
const CLIENTS = 32;

const FLOODS = [
  { name: "Nothing", cells: 0, code: "" },
  { name: `Short cells from ${CLIENTS} clients, without a pause`, cells: Infinity, code: "text(1)" },
  {
    name: "400 cells that wait for tools",
    cells: 400,
    code: 'for (;;) await tools.openapi__ledger__stuck({ key: "k" })',
  },
  { name: "60 cells that compute without end", cells: 60, code: "for (;;);" },
];

export async function measureFloods(rig: Rig, front: Member, [quiet = "", loud = ""]: string[]): Promise<void> {
  const rows: string[][] = [];
  for (const { name, cells, code } of FLOODS) {
    const speaker = { user: loud, conversation: "flood" };
    const open: (string | undefined)[] = [];
    let left = cells;
    const start = async (): Promise<void> => {
      while (left-- > 0) {
        open.push((await rig.call(front, speaker, "exec", { code: `// @exec: {"yield_time_ms": 0}\n${code}` })).cellId);
      }
    };
    const stop = cells === Infinity ? keepBusy(CLIENTS, () => complete(rig, front, speaker, code)) : undefined;
    if (!stop) await Promise.all(Array.from({ length: CLIENTS }, start));
    await sleep(1000);
    const times: number[] = [];
    for (const until = performance.now() + MEASURE_MS; performance.now() < until; await sleep(100)) {
      times.push(await timeMs(() => complete(rig, front, { user: quiet, conversation: "quiet" }, "text(1)")));
    }
    await stop?.();
    await Promise.all(open.map((id) => id && rig.call(front, speaker, "wait", { cell_id: id, terminate: true })));
    rows.push([name, median(times).toFixed(0), Math.max(...times).toFixed(0)]);
  }
  printTable([["Another user runs", "Median ms of a short cell", "Longest"], ...rows]);
}
