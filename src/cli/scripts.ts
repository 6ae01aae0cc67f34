import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Source } from "../catalog/source.ts";
import { scriptSource } from "../sources/scripts/source.ts";
import { warn } from "./output.ts";
import { profileFile } from "./profile.ts";

export function scriptFolders(): { profile: string; project: string } {
  return { profile: resolve(profileFile("scripts")), project: resolve(".toolcell", "scripts") };
}

export function hasScripts(): boolean {
  return Object.values(scriptFolders()).some((folder) => existsSync(folder));
}

/** The project's script takes the place of the profile's with the same name. */
export function savedScripts(): Source {
  const { profile, project } = scriptFolders();
  return scriptSource([...new Set([profile, project])], warn);
}
