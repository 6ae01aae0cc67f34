// What every command that runs scripts makes of a config.
import type { ToolGroup } from "../catalog/source.ts";
import { providerCatalog } from "../providers/catalog.ts";
import { modelsOf } from "../providers/models/models.ts";
import type { DialectName, RuntimeOptions } from "../runtime/types.ts";
import { realName } from "./config/file.ts";
import type { Config } from "./config/load.ts";
import { policyOptionsOf } from "./config/policy.ts";
import { profileStorage } from "./database.ts";
import { UsageError } from "./errors.ts";
import { savedScripts } from "./scripts.ts";
import { sourcesOf } from "./servers.ts";

/** All but the way to ask a person. `observe` hears of each change of a server. `loss` is for a warning that there is no database. */
export async function runtimeOptionsOf(
  config: Config,
  observe: (group: ToolGroup) => void,
  loss?: string,
): Promise<RuntimeOptions> {
  return {
    ...config.settings,
    ...policyOptionsOf(config),
    models: modelsOf(providerCatalog(config.providers)),
    storage: await profileStorage(loss),
    sources: [...(await sourcesOf(config, observe)), savedScripts(config)],
  };
}

/**
 * A tool's name means something only under its config file, and so do a recorded result and an answer for that tool.
 * In Claude Code's file, each project can have a server of its own under one name.
 */
export function projectOf({ file, project }: Config): string {
  return project === undefined ? realName(file) : `${realName(file)}#${project}`;
}

export function dialectOf(name: string): DialectName {
  if (name === "codemode" || name === "exec") return name;
  throw new UsageError(`--dialect must be codemode or exec, not "${name}".`);
}
