// A worker whose tool costs nothing, so that only the cluster's own work is timed.
import { postgres } from "toolcell/postgres";
import { startWorker, temporal } from "toolcell/temporal";
import { TOOLS } from "./tools.ts";

const { url, queue } = JSON.parse(process.argv[2] as string);
await startWorker({ tools: TOOLS, storage: await postgres(url), cluster: await temporal(queue) });
process.once("disconnect", () => process.exit()).send?.("polling");
