import { afterAll, describe } from "vitest";
import { CASE_TOOLS, testCases } from "./cases/suite.ts";
import { NO_CLUSTER, newCluster } from "./fixtures/cluster.ts";

describe.skipIf(NO_CLUSTER)("on a cluster, which needs PostgreSQL and Temporal", async () => {
  const cluster = NO_CLUSTER ? undefined : await newCluster(afterAll, { tools: CASE_TOOLS });
  await cluster?.worker();
  testCases((await cluster?.front()) ?? {});
});
