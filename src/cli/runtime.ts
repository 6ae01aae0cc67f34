// What every command that runs scripts makes of a config.
import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import type { ToolGroup } from "../catalog/source.ts";
import type { DialectName, RuntimeOptions } from "../runtime/types.ts";
import { type Config, keepMsOf } from "./config/load.ts";
import { profileStorage } from "./database.ts";
import { UsageError } from "./errors.ts";
import { savedScripts } from "./scripts.ts";
import { sourcesOf } from "./servers.ts";

/** All but the way to ask a person. `observe` hears of each change of a server. */
export async function runtimeOptionsOf(config: Config, observe: (group: ToolGroup) => void): Promise<RuntimeOptions> {
  return {
    ...config.settings,
    keepMs: await keepMsOf(config),
    storage: await profileStorage(),
    sources: [...(await sourcesOf(config.servers, observe)), savedScripts()],
  };
}

/**
 * A tool's name means something only under its config file, and so do a recorded result and an answer for that tool.
 * The file has one name, from whichever folder and through whichever link it is reached. It need not exist.
 */
export function projectOf({ file }: Config): string {
  try {
    return realpathSync(file);
  } catch {
    return resolve(file);
  }
}

export function dialectOf(name: string): DialectName {
  if (name === "codemode" || name === "exec") return name;
  throw new UsageError(`--dialect must be codemode or exec, not "${name}".`);
}
