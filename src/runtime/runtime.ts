import { ToolcellError } from "../errors.ts";
import { Pool } from "../pool/pool.ts";
import { MemoryStorage } from "../storage/memory.ts";
import { TempFiles } from "../storage/temp-files.ts";
import type { Services } from "./context.ts";
import { openConversation } from "./conversation.ts";
import { checkRuntimeOptions } from "./options.ts";
import { Policy } from "./policy.ts";
import { Sessions } from "./session.ts";
import { Toolbox } from "./toolbox.ts";
import type { Runtime, RuntimeOptions } from "./types.ts";

/** A runtime with its services, which only Toolcell's own entry points may use. */
export async function openRuntime(options: RuntimeOptions): Promise<{ runtime: Runtime; services: Services }> {
  const settings = checkRuntimeOptions(options);
  const { tools = [], sources = [], policy = [], approve, rank } = options;
  const pool = new Pool();
  const toolbox = new Toolbox(tools, new Policy(policy));
  const sessions = new Sessions();
  let closing: Promise<void> | undefined;
  const shutDown = async (): Promise<void> => {
    await sessions.stop();
    await Promise.all([pool.close(), toolbox.close()]);
  };
  // This loads locale data, which takes a while. The first thread boots meanwhile.
  const { locale, timeZone = "UTC" } = new Intl.DateTimeFormat().resolvedOptions();
  try {
    toolbox.open(sources);
    await pool.ready;
  } catch (error) {
    await shutDown();
    throw error;
  }
  const services: Services = {
    ...{ settings, pool, toolbox, sessions, approve, rank, locale, timeZone },
    storage: new MemoryStorage(),
    files: new TempFiles(),
    checkOpen() {
      if (closing) throw new ToolcellError("closed", "The runtime is closed.");
    },
  };
  const runtime: Runtime = {
    conversation: async (conversation = {}) => openConversation(services, conversation),
    async sources() {
      const { groups } = await toolbox.settled();
      return groups.map(({ name, state, tools }) => ({
        name,
        status: state.kind,
        tools: tools.length,
        ...(state.kind === "failed" && { error: state.reason }),
      }));
    },
    close() {
      // Deferred, so that a listener which hears of a stopped cell finds the runtime closed already.
      closing ??= Promise.resolve().then(shutDown);
      return closing;
    },
  };
  return { runtime, services };
}
