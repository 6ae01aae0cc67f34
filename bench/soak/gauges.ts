// What the process holds, as Linux reports it.
import { readdirSync, readFileSync, statSync } from "node:fs";

export function childPids(): number[] {
  return readdirSync("/proc/self/task").flatMap((task) =>
    (readFileSync(`/proc/self/task/${task}/children`, "utf8").match(/\d+/g) ?? []).map(Number),
  );
}

export function gauges(temporary: string, database: string): Record<string, number> {
  globalThis.gc?.();
  const { rss, heapUsed } = process.memoryUsage();
  return {
    "Resident MB": Math.round(rss / 1e6),
    "Heap MB": Math.round(heapUsed / 1e6),
    Threads: readdirSync("/proc/self/task").length,
    "File handles": readdirSync("/proc/self/fd").length,
    Children: childPids().length,
    "Temporary files": readdirSync(temporary, { recursive: true }).length,
    "Database MB": Math.round((statSync(database, { throwIfNoEntry: false })?.size ?? 0) / 1e6),
  };
}
