// What a cluster costs and what it carries, with every process and both servers on this machine.
import { measureFloods } from "./cluster/flood.ts";
import { measureLatency } from "./cluster/latency.ts";
import { openRig } from "./cluster/rig.ts";
import { HEAP_FLAGS, measureSleeping } from "./cluster/sleeping.ts";
import { measureFailOver, measureThroughput } from "./cluster/throughput.ts";

const users = Array.from({ length: 16 }, (_, index) => `user${index}`);
const rig = await openRig({ users, timing: { idleMs: 200 }, settings: { fsync: "on" }, flags: HEAP_FLAGS });
try {
  await measureLatency(rig);
  const front = await rig.add("front");
  const workers = await measureThroughput(rig, front, users);
  await measureFailOver(rig, front, workers);
  for (const worker of workers) worker.signal("SIGTERM");
  await Promise.all(workers.map(({ ended }) => ended));
  const worker = await rig.add("worker");
  await measureSleeping(rig, front, worker, users);
  await measureFloods(rig, front, users);
} finally {
  await rig.close();
}
