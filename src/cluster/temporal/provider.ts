import { ToolcellError } from "../../errors.ts";
import type { Services } from "../../runtime/context.ts";
import { connectFront } from "../front.ts";
import type { QueueProvider } from "../queue.ts";
import { settingsOf, type TemporalOptions } from "./options.ts";

async function withPeers<T>(loading: Promise<T>, who: string, names: readonly string[]): Promise<T> {
  try {
    return await loading;
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code !== "ERR_MODULE_NOT_FOUND" || !message.includes("'@temporalio/")) throw error;
    const packages = names.map((name) => `@temporalio/${name}`).join(" ");
    throw new ToolcellError("invalid_option", `${who} needs Temporal's SDK. Install it: npm install ${packages}`);
  }
}

/**
 * Runs cells on workers, which Temporal gives them to. It connects to nothing yet.
 *
 * @example
 * const options = { tools, storage: await postgres(url), cluster: await temporal({ address: "localhost:7233" }) };
 * const runtime = await createRuntime(options); // in a front end
 * const worker = await startWorker(options); // in a worker
 */
export async function temporal(options: TemporalOptions = {}): Promise<QueueProvider> {
  const settings = settingsOf(options);
  const { openQueue } = await withPeers(import("./client.ts"), "A cluster", ["client"]);
  const provider: QueueProvider = {
    leaseMs: settings.leaseMs,
    idleMs: settings.idleMs,
    connect: (services) => connectFront(services as Services, provider),
    openQueue: async () => openQueue(settings),
    async consume(attend) {
      const peers = ["client", "worker", "workflow", "activity"];
      const { consume } = await withPeers(import("./consumer.ts"), "A worker", peers);
      return consume(settings, attend);
    },
  };
  return provider;
}
