import { createHash } from "node:crypto";
import type { Native } from "./index.ts";

/** As hex. They follow from the script's seed alone, so a replay draws the same. */
export const randomBytes: Native = {
  recorded: false,
  run: (state, count: number): string =>
    createHash("shake256", { outputLength: Math.min(count, 65_536) })
      .update(`${state.seed}/${state.draws++}`)
      .digest("hex"),
};
