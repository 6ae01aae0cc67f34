// Toolcell beside two peers. The engines take turns, so that all meet the same load on the machine.
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { AT_ONCE, ENGINES, type Engine, ORDERS } from "./lib/engines.ts";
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
  {
    name: "Filter and group a 5 MB result",
    rounds: 11,
    adds: ORDERS.reduce(
      (sum, { status, region, cents }) => sum + (status === "late" && region === "region-3" ? cents : 0),
      0,
    ),
    source: (seed) =>
      `const totals = {};
       for (const { region, cents } of (await tools.orders({})).filter(({ status }) => status === "late")) {
         totals[region] = (totals[region] ?? 0) + cents;
       }
       return totals["region-3"] + ${seed};`,
  },
];
/** Each of the callers runs scripts of one call, one after another, for that long. */
const CROWD = { rounds: 5, ms: 1500, work: inSequence(1, 0) };
const WARM_UP_SHARE = 0.3;
const COLD_STARTS = 7;
/** An engine may go on working after its result, for example to replace a thread. That must not cost the next one. */
const PAUSE_MS = 25;

const names = Object.keys(ENGINES) as (keyof typeof ENGINES)[];
const engines = await Promise.all(names.map((name) => ENGINES[name]()));
let seed = 0;

const heading = (name: string): string[] => [name, ...names, "Against the faster peer"];

function rowOf(name: string, times: number[][]): string[] {
  const [ours = 0, ...peers] = times.map(median);
  const shown = [ours, ...peers].map((ms) => String(Number(ms.toPrecision(3))));
  return [name, ...shown, `${(Math.min(...peers) / ours).toFixed(1)}x`];
}

async function run(engine: Engine, { name, source, adds }: Work): Promise<void> {
  const own = ++seed;
  const result = await engine.execute(source(own));
  if (result !== String(own + adds)) throw new Error(`${names[engines.indexOf(engine)]} gave ${result} for ${name}`);
}

/** Each engine's figures, without those of the warm-up. */
async function inTurns(rounds: number, measure: (engine: Engine) => Promise<number>): Promise<number[][]> {
  const figures = engines.map((): number[] => []);
  for (let round = -Math.ceil(rounds * WARM_UP_SHARE); round < rounds; round++) {
    for (const [index, engine] of engines.entries()) {
      await sleep(PAUSE_MS);
      const figure = await measure(engine);
      if (round >= 0) figures[index]?.push(figure);
    }
  }
  return figures;
}

async function scriptsASecond(engine: Engine): Promise<number> {
  const until = performance.now() + CROWD.ms;
  let scripts = 0;
  const caller = async (): Promise<void> => {
    for (; performance.now() < until; scripts++) await run(engine, CROWD.work);
  };
  const ms = await timeMs(() => Promise.all(Array.from({ length: AT_ONCE }, caller)));
  return (1000 * scripts) / ms;
}

async function compare(title: string, works: readonly Work[]): Promise<void> {
  const rows = [heading(title)];
  for (const work of works) {
    rows.push(rowOf(work.name, await inTurns(work.rounds, (engine) => timeMs(() => run(engine, work)))));
  }
  printTable(rows);
}

await compare("Median ms, in a new process", WORKS);
const [ours = 0, ...peers] = (await inTurns(CROWD.rounds, scriptsASecond)).map(median);
const lead = `${(ours / Math.max(...peers)).toFixed(0)}x`;
printTable([heading("Scripts a second"), [`${AT_ONCE} at once`, ...[ours, ...peers].map(Math.round), lead]]);
// Each engine has now been busy for the same time, and V8 has optimised what it could of each.
await compare("Median ms, after that", WORKS);
await Promise.all(engines.map((engine) => engine.close()));

const coldStart = fileURLToPath(new URL("cold-start.js", import.meta.url));
const coldTimes = names.map((): number[] => []);
for (let round = 0; round < COLD_STARTS; round++) {
  for (const [index, name] of names.entries()) {
    coldTimes[index]?.push(Number(execFileSync(process.execPath, [coldStart, name], { encoding: "utf8" })));
  }
}
printTable([heading("Median ms"), rowOf("Cold start: import, create, first result", coldTimes)]);
