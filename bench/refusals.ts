// How long it takes to refuse what is just past a limit, in a process whose memory is capped.
import { printTable } from "./lib/measure.ts";
import { inChild, measure, type Setup } from "./stress/child.ts";
import { OUTSIDE_LIMITS } from "./stress/outside-limits.ts";
import { SCRIPT_LIMITS } from "./stress/script-limits.ts";

const CAP_MB = 1024;
/** For those that have to do the most before they reach their limit. */
const LONGEST_MS = 15_000;
const CASES: Record<string, Setup> = { ...SCRIPT_LIMITS, ...OUTSIDE_LIMITS };

const [only] = process.argv.slice(2);
if (only) await measure(CASES[only] as Setup);

const rows = Object.keys(CASES).map((name) => {
  try {
    const { ms } = inChild(import.meta.url, [name], CAP_MB);
    if (ms > LONGEST_MS) process.exitCode = 1;
    return [`\`${name}\``, ms.toFixed(0)];
  } catch {
    process.exitCode = 1;
    return [`\`${name}\``, "Failed"];
  }
});
printTable([[`Limit, with ${CAP_MB} MB`, "Ms until the refusal"], ...rows]);
