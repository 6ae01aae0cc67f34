import { homedir } from "node:os";
import { join } from "node:path";

export function profileFolder(env: NodeJS.ProcessEnv = process.env): string {
  return env.TOOLCELL_HOME || join(homedir(), ".toolcell");
}

export function profileFile(
  name: "config.yaml" | "toolcell.db" | "scripts" | "tokens",
  env: NodeJS.ProcessEnv = process.env,
): string {
  return join(profileFolder(env), name);
}
