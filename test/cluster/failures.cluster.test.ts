import { expect, test } from "vitest";
import { judge } from "../../bench/cluster/oracles.ts";
import { runFailureTest } from "../../bench/cluster/run.ts";
import { BASELINE } from "../fixtures/cli.ts";
import { NO_CLUSTER } from "../fixtures/cluster.ts";

test.skipIf(NO_CLUSTER)(
  "a cluster whose parts fail in its work repeats no write, loses nothing and reports the truth",
  async () => {
    const history = await runFailureTest({
      seed: process.env.TOOLCELL_TEST_SEED ?? "1",
      faults: ["kill a front end", "kill a worker", "pause a worker", "stop PostgreSQL", "stop Temporal"],
      ...{ cells: 10, atOnce: 10, replaces: false, leaseMs: 2000, patienceMs: 90_000, flags: [BASELINE] },
    });

    expect(judge(history).flatMap(([, violations]) => violations)).toEqual([]);
    const calls = history.attempts.flatMap(({ kept }) => kept?.calls ?? []);
    expect(calls.filter(({ status }) => status === "unknown").length).toBeGreaterThanOrEqual(2);
  },
  240_000,
);
