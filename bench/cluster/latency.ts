// The same scripts on one process with PostgreSQL and on a cluster, which take turns.
import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { createRuntime } from "toolcell";
import { postgres } from "toolcell/postgres";
import { temporal } from "toolcell/temporal";
import { median, printTable, timeMs } from "../lib/measure.ts";
import type { Rig } from "./rig.ts";
import { TOOLS } from "./tools.ts";

const WARM_UP_SHARE = 0.4;
/** So that neither pays for what the other does after its result. */
const PAUSE_MS = 40;

const inSequence = (tool: string, count: number): string =>
  `for (let i = 0; i < ${count}; i++) n = await tools.${tool}({ n });`;
const IN_PARALLEL =
  "for (const one of await Promise.all(Array(1000).fill({ n: 0 }).map((args) => tools.read(args)))) n += one;";

const SCRIPTS = [
  { name: "No call", code: "", adds: 0, rounds: 51 },
  { name: "1000 reads in sequence", code: inSequence("read", 1000), adds: 1000, rounds: 11 },
  { name: "1000 reads in parallel", code: IN_PARALLEL, adds: 1000, rounds: 11 },
  { name: "20 writes in sequence", code: inSequence("write", 20), adds: 20, rounds: 7 },
];

export async function measureLatency(rig: Rig): Promise<void> {
  const [url, queue] = [rig.postgres.url, rig.temporal.newQueue()];
  const worker = fork(new URL("cluster-worker.js", import.meta.url), [JSON.stringify({ url, queue })]);
  const runtimes = [
    await createRuntime({ tools: TOOLS, storage: await postgres(url) }),
    await createRuntime({ tools: TOOLS, storage: await postgres(url), cluster: await temporal(queue) }),
  ];
  await once(worker, "message");
  const conversations = await Promise.all(runtimes.map((runtime) => runtime.conversation({ dialect: "exec" })));
  const medians: number[][] = [];
  for (const { code, adds, rounds } of SCRIPTS) {
    const times: number[][] = [[], []];
    for (let round = -Math.ceil(rounds * WARM_UP_SHARE); round < rounds; round++) {
      for (const [index, conversation] of conversations.entries()) {
        await sleep(PAUSE_MS);
        const ms = await timeMs(async () => {
          const { content } = await conversation.call("exec", `let n = ${round}; ${code} text(n)`);
          const last = content.at(-1);
          if (last?.type !== "text" || last.text !== `${round + adds}`) throw new Error(JSON.stringify(content));
        });
        if (round >= 0) times[index]?.push(ms);
      }
    }
    medians.push(times.map(median));
  }
  await Promise.all(runtimes.map((runtime) => runtime.close()));
  worker.disconnect();
  await once(worker, "exit");

  const [[aloneMs = 0, clusterMs = 0] = []] = medians;
  const addedMs = clusterMs - aloneMs;
  printTable([
    [
      "Median ms",
      "One process with PostgreSQL",
      "Cluster",
      `Ratio, less the ${addedMs.toFixed(0)} ms that any cell adds`,
    ],
    ...medians.map(([alone = 0, cluster = 0], index) => [
      SCRIPTS[index]?.name as string,
      alone.toFixed(1),
      cluster.toFixed(1),
      index === 0 ? "" : `${((cluster - addedMs) / alone).toFixed(2)}x`,
    ]),
  ]);
}
