import { existsSync } from "node:fs";
import type { ToolGroup } from "../../catalog/source.ts";
import { Folders, NAMESPACE } from "../../sources/scripts/folders.ts";
import type { Config } from "../config/load.ts";
import { scriptFolders } from "../scripts.ts";

/** A group for each folder of saved scripts, named by its path. One bad file fails it, and its other scripts stay. */
export async function readFolders(config: Config): Promise<ToolGroup[]> {
  const paths = scriptFolders(config).filter((path) => existsSync(path));
  const groups = await Promise.all(paths.map(readFolder));
  // The project's script takes the place of the profile's with the same name.
  return groups.map((group, index) => {
    const later = new Set(groups.slice(index + 1).flatMap(({ tools }) => tools.map(({ name }) => name)));
    return { ...group, tools: group.tools.filter(({ name }) => !later.has(name)) };
  });
}

async function readFolder(path: string): Promise<ToolGroup> {
  const problems: string[] = [];
  const folder = new Folders([path], (problem) => problems.push(problem));
  await folder.refresh();
  const state: ToolGroup["state"] =
    problems.length > 0 ? { kind: "failed", reason: problems.join("\n") } : { kind: "ready" };
  return { name: path, namespace: NAMESPACE, state, tools: folder.tools };
}
