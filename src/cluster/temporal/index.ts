export { startWorker, type Worker } from "../worker.ts";
export type { TemporalOptions, TemporalTls } from "./options.ts";
export { temporal } from "./provider.ts";
