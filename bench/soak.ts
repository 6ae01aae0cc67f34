// 100,000 mixed scripts on one runtime, and what the process holds after each tenth of them.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { createRuntime } from "toolcell";
import { mcp } from "toolcell/mcp";
import { sqlite } from "toolcell/sqlite";
import { echoServer } from "./gateway/rig.ts";
import { median, printTable } from "./lib/measure.ts";
import { Random } from "./lib/random.ts";
import { childPids, gauges, isServer } from "./soak/gauges.ts";
import { KINDS, TOOLS } from "./soak/scripts.ts";

const SCRIPTS = 100_000;
const PHASES = 10;
const CALLERS = 16;
/** In place of a day, so that clean-up has its turn. */
const KEEP_MS = 3000;
/** For idle threads to retire, and for a clean-up to find all that is old. */
const REST_MS = 12_000;
const NOTICE_MS = 500;
/** The most that a gauge's median may be in the second half, against its peak in the first. */
const FLAT = 1.1;

async function soak(storage: string): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "toolcell-bench-"));
  const temporary = join(folder, "tmp");
  const database = storage === "SQLite" ? join(folder, "state.db") : undefined;
  mkdirSync(temporary);
  process.env.TMPDIR = temporary;
  const runtime = await createRuntime({
    ...{ tools: TOOLS, sources: [mcp({ echo: echoServer() }, { home: folder })], keepMs: KEEP_MS },
    ...{ policy: [{ tool: "asks", action: "ask" }], approve: () => true },
    ...(database && { storage: await sqlite(database), durable: true }),
  });
  const random = new Random("soak");
  const deck = KINDS.flatMap((kind) => Array.from({ length: kind.share }, () => kind));
  let n = 0;
  const caller = async (user: string, until: number): Promise<void> => {
    while (n < until) {
      const own = ++n;
      const codemode = await runtime.conversation({ id: `codemode of ${user}`, user });
      const exec = await runtime.conversation({ id: `exec of ${user}`, user, dialect: "exec" });
      await random.pick(deck).run({ codemode, exec, n: own });
    }
  };

  const samples: Record<string, number>[] = [];
  for (let phase = 1; phase <= PHASES; phase++) {
    await Promise.all(Array.from({ length: CALLERS }, (_, index) => caller(`u${index}`, (phase * SCRIPTS) / PHASES)));
    await sleep(REST_MS);
    samples.push(gauges(temporary, database));
    // The server dies, and the next phase has to start it again.
    for (const pid of childPids().filter(isServer)) process.kill(pid, "SIGKILL");
    await sleep(NOTICE_MS);
  }
  await runtime.close();
  const closed = gauges(temporary, database);
  rmSync(folder, { recursive: true });

  const names = Object.keys(closed);
  const rows = samples.map((sample, index) => [((index + 1) * SCRIPTS) / PHASES, ...Object.values(sample)]);
  printTable([[`Scripts, with ${storage}`, ...names], ...rows, ["Closed", ...Object.values(closed)]]);
  const rising = names.filter((name) => {
    const values = samples.map((sample) => sample[name] as number);
    return median(values.slice(PHASES / 2)) > FLAT * Math.max(...values.slice(0, PHASES / 2));
  });
  if (closed.Children !== 0) throw new Error("A child is left.");
  if (rising.length > 0) throw new Error(`Not flat: ${rising.join(", ")}.`);
}

const [storage] = process.argv.slice(2);
if (process.platform !== "linux") {
  console.log("Skipped: it reads /proc.");
} else if (storage) {
  await soak(storage);
} else {
  const share = (group: string): number =>
    KINDS.reduce((sum, kind) => sum + (kind.group === group ? kind.share : 0), 0);
  console.log(`${[...new Set(KINDS.map(({ group }) => `${share(group) / 100}% ${group}`))].join(", ")}\n`);
  for (const each of ["memory", "SQLite"]) {
    execFileSync(process.execPath, ["--expose-gc", fileURLToPath(import.meta.url), each], { stdio: "inherit" });
  }
}
