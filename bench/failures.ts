// Breaks the parts of a cluster in the middle of its work, and holds what it says against what the ledger got.
import { randomInt } from "node:crypto";
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { FaultKind } from "./cluster/history.ts";
import { judge, lateWrites } from "./cluster/oracles.ts";
import { runFailureTest } from "./cluster/run.ts";
import { linesOf } from "./crash/workload.ts";
import { printTable } from "./lib/measure.ts";

const ROUND: FaultKind[] = ["kill a worker", "pause a worker", "kill a front end", "stop PostgreSQL", "stop Temporal"];

const seed = process.env.TOOLCELL_BENCH_SEED ?? String(randomInt(1e6));
const cells = Number(process.env.TOOLCELL_BENCH_CELLS ?? 1000);
const faults = Array.from({ length: Math.ceil(cells / 500) }, () => ROUND).flat();

console.log(`Seed ${seed}. Set TOOLCELL_BENCH_SEED to run the same workload again.\n`);
const history = await runFailureTest({
  ...{ seed, cells, faults },
  ...{ atOnce: 60, replaces: true, leaseMs: 5000, patienceMs: 300_000 },
});
const verdicts = judge(history);
const ran = history.attempts.filter(({ told }) => told?.status !== "refused");
const count = (status: string): number => ran.filter(({ told }) => told?.status === status).length;
const refusalMs = (kind: FaultKind): number =>
  Math.max(
    ...history.faults.flatMap(({ probe, ...fault }) => (probe && fault.kind === kind ? probe.to - probe.from : [])),
  );
const given = ran.map(({ heard }) => heard.flatMap(({ text }) => linesOf(text)));

printTable([
  ["Figure", "Value"],
  ["Failures of each of the five kinds", history.faults.length / ROUND.length],
  ["Cells; completed; terminated by their model", `${ran.length}; ${count("completed")}; ${count("terminated")}`],
  ["Calls of `exec` that started nothing", history.attempts.length - ran.length],
  ["Writes that took effect", history.entries.length],
  [
    "Writes with an unknown outcome",
    ran.flatMap(({ kept }) => kept?.calls ?? []).filter(({ status }) => status === "unknown").length,
  ],
  ["Of those, on their way out when a worker froze, and sent when it woke", lateWrites(history).length],
  ["Approvals answered", history.answers.filter(({ acknowledgedAt }) => acknowledgedAt).length],
  [
    "Cells with output that only `loadOutput` had, as a result died with a front end",
    ran.filter(({ kept }, index) => new Set(given[index]).size < linesOf(kept?.output ?? "").length).length,
  ],
  [
    "Cells with output that came again, as PostgreSQL could not mark it as read",
    given.filter((lines) => new Set(lines).size < lines.length).length,
  ],
  ["Longest ms to refuse new work without PostgreSQL", refusalMs("stop PostgreSQL")],
  ["Longest ms to refuse new work without Temporal", refusalMs("stop Temporal")],
]);
printTable([["Oracle", "Violations"], ...verdicts.map(([oracle, found]) => [oracle, found.length])]);

if (verdicts.some(([, found]) => found.length > 0)) {
  const file = join(mkdtempSync(join(tmpdir(), "toolcell-failures-")), "history.json");
  writeFileSync(file, JSON.stringify(history));
  for (const [, found] of verdicts) for (const violation of found.slice(0, 5)) console.error(violation);
  console.error(`The history is kept in ${file}.`);
  process.exitCode = 1;
}
