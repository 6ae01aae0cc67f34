import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "tsdown";
import { expect, test } from "vitest";
import { judge } from "../../bench/crash/oracles.ts";
import { runCrashTest } from "../../bench/crash/run.ts";
import { ROOT, scratch } from "../fixtures/servers.ts";

test("a process that is killed in its work repeats no write, loses nothing and reports the truth", async () => {
  const folder = scratch();
  const built = (name) => pathToFileURL(join(ROOT, "dist", name)).href;
  await build({
    config: false,
    entry: join(ROOT, "bench/crash/host.ts"),
    outDir: folder,
    deps: { neverBundle: [/^toolcell/] },
    outputOptions: { paths: { toolcell: built("index.js"), "toolcell/sqlite": built("sqlite.js") } },
    dts: false,
    logLevel: "silent",
  });

  const seed = process.env.TOOLCELL_TEST_SEED ?? "1";
  const { history, rebuilt } = await runCrashTest({ seed, kills: 6, hostFile: join(folder, "host.mjs"), folder });

  expect(judge(history).flatMap(([, violations]) => violations)).toEqual([]);
  expect(rebuilt).toBeGreaterThan(0);
  expect(history.effects).not.toEqual([]);
}, 120_000);
