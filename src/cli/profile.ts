import { homedir } from "node:os";
import { join } from "node:path";

export function profileFile(
  name: "config.yaml" | "toolcell.db" | "scripts" | "tokens",
  env: NodeJS.ProcessEnv = process.env,
): string {
  return join(env.TOOLCELL_HOME || join(homedir(), ".toolcell"), name);
}
