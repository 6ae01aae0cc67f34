// Toolcell beside two peers. The engines take turns, so that all meet the same load on the machine.
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { ENGINES } from "./lib/engines.ts";
import { median, printTable, timeMs } from "./lib/measure.ts";

interface Work {
  name: string;
  rounds: number;
  /** A script that returns `seed + adds`. No two rounds have the same seed, so no engine can reuse a compilation. */
  source(seed: number): string;
  adds: number;
}

const inSequence = (adds: number, rounds: number): Work => ({
  name: `${adds} calls in sequence`,
  rounds,
  adds,
  source: (seed) => `let n = ${seed}; for (let i = 0; i < ${adds}; i++) n = await tools.add({ n }); return n;`,
});

const WORKS: Work[] = [
  { name: "`return 1`", rounds: 101, adds: 0, source: (seed) => `return ${seed};` },
  inSequence(5, 101),
  inSequence(1000, 21),
  {
    name: "1000 calls in parallel",
    rounds: 21,
    adds: 1000,
    source: (seed) =>
      `const all = await Promise.all(Array.from({ length: 1000 }, () => tools.add({ n: 0 })));
       return all.reduce((sum, n) => sum + n, ${seed});`,
  },
];
const WARM_UP_SHARE = 0.3;
const COLD_STARTS = 7;
/** An engine may go on working after its result, for example to replace a thread. That must not cost the next one. */
const PAUSE_MS = 25;

const names = Object.keys(ENGINES) as (keyof typeof ENGINES)[];
const engines = await Promise.all(names.map((name) => ENGINES[name]()));
let seed = 0;

const rows: (string | number)[][] = [["Median ms", ...names, "Against the faster peer"]];
function addRow(name: string, times: number[][]): void {
  const [ours = 0, ...peers] = times.map(median);
  rows.push([name, ...[ours, ...peers].map((ms) => ms.toPrecision(3)), `${(Math.min(...peers) / ours).toFixed(1)}x`]);
}

for (const { name, rounds, adds, source } of WORKS) {
  const times = engines.map((): number[] => []);
  for (let round = -Math.ceil(rounds * WARM_UP_SHARE); round < rounds; round++) {
    for (const [index, engine] of engines.entries()) {
      const code = source(++seed);
      let result = "";
      await sleep(PAUSE_MS);
      const ms = await timeMs(async () => {
        result = await engine.execute(code);
      });
      if (result !== String(seed + adds)) throw new Error(`${names[index]} gave ${result} for ${name}`);
      if (round >= 0) times[index]?.push(ms);
    }
  }
  addRow(name, times);
}
await Promise.all(engines.map((engine) => engine.close()));

const coldStart = fileURLToPath(new URL("cold-start.js", import.meta.url));
const coldTimes = names.map((): number[] => []);
for (let round = 0; round < COLD_STARTS; round++) {
  for (const [index, name] of names.entries()) {
    coldTimes[index]?.push(Number(execFileSync(process.execPath, [coldStart, name], { encoding: "utf8" })));
  }
}
addRow("Cold start: import, create, first result", coldTimes);
printTable(rows);
