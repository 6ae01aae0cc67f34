// The entry point of the thread that reads a description. What it throws reaches the host as the worker's error.
import { parentPort, workerData } from "node:worker_threads";
import { readFiles } from "./read.ts";

parentPort?.postMessage(await readFiles(workerData));
