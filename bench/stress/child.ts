// Each case runs in a process of its own, so that the peak of its memory is its own.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { CallResult } from "toolcell";
import { timeMs } from "../lib/measure.ts";

export interface Cost {
  ms: number;
  /** By which the peak of the resident memory has passed what the process had before. */
  mb: number;
}

/** Gets ready, in a folder of its own, and gives the work that is measured. */
export type Setup = (folder: string) => Promise<() => Promise<unknown>>;

/** `capMb` bounds all the writable memory that the process maps. */
export function inChild(module: string, args: (string | number)[], capMb?: number): Cost {
  const line = `${capMb ? `ulimit -d ${capMb * 1024}; ` : ""}exec "$@"`;
  const command = [process.execPath, "--expose-gc", fileURLToPath(module), ...args.map(String)];
  return JSON.parse(execFileSync("sh", ["-ec", line, "sh", ...command], { encoding: "utf8" }));
}

export async function measure(setUp: Setup): Promise<never> {
  const folder = mkdtempSync(join(tmpdir(), "toolcell-bench-"));
  process.env.TMPDIR = folder;
  process.on("exit", () => rmSync(folder, { recursive: true }));
  const work = await setUp(folder);
  globalThis.gc?.();
  const before = process.memoryUsage.rss();
  const ms = await timeMs(work);
  console.log(JSON.stringify({ ms, mb: Math.max(0, process.resourceUsage().maxRSS * 1024 - before) / 1e6 }));
  process.exit();
}

export function expectText(result: CallResult | string, wanted: string | RegExp): void {
  const text = typeof result === "string" ? result : JSON.stringify(result.content);
  if (text.search(wanted) < 0) throw new Error(`Expected ${wanted}, and got ${text.slice(0, 2000)}`);
}
