import { resolve } from "node:path";
import type { Source } from "../catalog/source.ts";
import { scriptSource } from "../sources/scripts/source.ts";
import type { Config } from "./config/load.ts";
import { warn } from "./output.ts";
import { profileFile } from "./profile.ts";

/** The profile's, or else that of `project`. */
export function scriptFolder(project?: string): string {
  return project === undefined ? resolve(profileFile("scripts")) : resolve(project, ".toolcell", "scripts");
}

/** A script takes the place of one with the same name in an earlier folder. */
export function scriptFolders({ workspace = "." }: Config): string[] {
  return [...new Set([scriptFolder(), scriptFolder("."), scriptFolder(workspace)])];
}

export function savedScripts(config: Config): Source {
  return scriptSource(scriptFolders(config), warn);
}
