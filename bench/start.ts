// How long `toolcell --help` takes, against a Node process that does nothing.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { median, printTable, timeMs } from "./lib/measure.ts";

const [WARM_UP, ROUNDS, TARGET] = [3, 101, 3];
const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

// Variables such as NODE_EXTRA_CA_CERTS slow every Node process, which would flatter the ratio.
const time = (...args: string[]): Promise<number> => timeMs(() => execFileSync(process.execPath, args, { env: {} }));

const empty: number[] = [];
const help: number[] = [];
for (let round = 0; round < WARM_UP + ROUNDS; round++) {
  empty.push(await time("-e", ""));
  help.push(await time(CLI, "--help"));
}

const [emptyMs, helpMs] = [median(empty.slice(WARM_UP)), median(help.slice(WARM_UP))];
printTable([
  ['`node -e ""`, median ms', "`toolcell --help`, median ms", "Ratio", "Target"],
  [emptyMs.toFixed(1), helpMs.toFixed(1), `${(helpMs / emptyMs).toFixed(2)}x`, `At most ${TARGET}x`],
]);
if (helpMs > TARGET * emptyMs) process.exitCode = 1;
