import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { debuglog } from "node:util";
import {
  bundleWorkflowCode,
  DefaultLogger,
  NativeConnection,
  Runtime,
  Worker,
  type WorkflowBundle,
} from "@temporalio/worker";
import type { Attend, Consumer, Queue, QueuedCell } from "../queue.ts";
import { Attendant } from "./activity.ts";
import { explained, openQueue, Refusal } from "./client.ts";
import type { Settings } from "./options.ts";

const debug = debuglog("temporal");
const logger = new DefaultLogger("INFO", ({ level, message, meta }) => debug("%s %s %o", level, message, meta));

let bundle: Promise<WorkflowBundle> | undefined;

/** The SDK takes only a bundle that its own exact version has made, so none can be shipped for a range of versions. */
export function workflowBundle(): Promise<WorkflowBundle> {
  bundle ??= bundleWorkflowCode({ workflowsPath: createRequire(import.meta.url).resolve("#workflow"), logger });
  return bundle;
}

function installRuntime(): void {
  try {
    Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging: { forward: {} } } });
  } catch (error) {
    // A process has one runtime: that of an earlier worker, or the host's own.
    if ((error as Error).name !== "IllegalStateError") throw error;
  }
}

async function reached(queue: Queue): Promise<void> {
  for (;;) {
    try {
      return await queue.check();
    } catch (error) {
      if (error instanceof Refusal) throw error;
      await sleep(250);
    }
  }
}

export async function consume(settings: Settings, attend: Attend): Promise<Consumer> {
  const { namespace, taskQueue, slots } = settings;
  const queue = openQueue(settings);
  const attendant = new Attendant(attend, queue, slots);
  let connection: NativeConnection | undefined;
  const disconnect = () => Promise.all([queue.close(), connection?.close()]);
  let worker: Worker;
  try {
    const code = await workflowBundle();
    await reached(queue);
    installRuntime();
    connection = await NativeConnection.connect(settings.connection);
    worker = await Worker.create({
      connection,
      namespace,
      taskQueue,
      workflowBundle: code,
      activities: { attend: (cell: QueuedCell) => attendant.attend(cell) },
      maxConcurrentActivityTaskExecutions: slots,
      // A cached workflow is tied to its worker, and would wait for one that has died. A short history is quickly replayed.
      maxCachedWorkflows: 0,
      maxConcurrentWorkflowTaskExecutions: 10,
      // The activity sets its own pace, from the lease that its workflow was started with.
      maxHeartbeatThrottleInterval: 100,
    });
  } catch (error) {
    await disconnect();
    throw error instanceof Refusal ? error : explained(error, settings);
  }
  const ended = worker
    .run()
    .catch((error) => Promise.reject(explained(error, settings)))
    .finally(() => attendant.drain().then(disconnect));
  const settled = ended.catch(() => {});
  return {
    ended,
    async close() {
      if (worker.getState() === "RUNNING") worker.shutdown();
      await attendant.drain();
      await settled;
    },
  };
}
