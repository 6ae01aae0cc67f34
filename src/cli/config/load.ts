import { existsSync } from "node:fs";
import { dirname, extname } from "node:path";
import { messageOf } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import type { ServerPlan } from "../../sources/mcp/plan.ts";
import { UsageError } from "../errors.ts";
import { profileFile } from "../profile.ts";
import { readText } from "../read.ts";
import { type Document, Field } from "./field.ts";
import { refuseMisspeltKeys } from "./keys.ts";
import { readServers } from "./servers.ts";
import { readKeepMs, readSettings, type Settings } from "./settings.ts";

const READ_KEYS = ["mcpServers", "servers", "policy", "codemode", "exec", "keep_hours"];
const TOP_KEYS = [...READ_KEYS, "model", "providers"];

export interface Config {
  /** Where the config is, or where it would be. */
  file: string;
  servers: ServerPlan[];
  /** Of disabled servers too. */
  serverNames: string[];
  settings: Settings;
}

/** Reads the file that `--config` names, or else the profile, if there is one. */
export async function loadConfig(named: string | undefined, env: NodeJS.ProcessEnv = process.env): Promise<Config> {
  const file = named ?? profileFile("config.yaml", env);
  if (named === undefined && !existsSync(file)) return { file, servers: [], serverNames: [], settings: {} };

  const root = await readRoot(file);
  refuseMisspeltKeys(root, READ_KEYS);
  const maps = serverMaps(root);
  const members = root.members();
  if (maps.length === 0) {
    members.find((member) => member.isMap && member.get("command").given)?.fail('belongs under "mcpServers"');
  }
  // Other clients' files name a model too, so that key alone does not make a file a profile.
  const isOurs =
    members.some(({ key }) => READ_KEYS.includes(key)) || members.every(({ key }) => TOP_KEYS.includes(key));
  if (maps.length === 0 && !isOurs) root.fail('has no "mcpServers"');
  const serverNames = maps.flatMap((map) => map.members().map(({ key }) => key));
  return { file, servers: readServers(maps, dirname(file), env), serverNames, settings: readSettings(root) };
}

/** Every run cleans up the one database, so the profile's time holds also for a run with another config file. */
export async function keepMsOf({ file, settings }: Config): Promise<number | undefined> {
  const profile = profileFile("config.yaml");
  if (settings.keepMs !== undefined || file === profile || !existsSync(profile)) return settings.keepMs;
  return readKeepMs(await readRoot(profile));
}

async function readRoot(file: string): Promise<Field> {
  const document = await parse(file, await readText(file, LIMITS.configBytes));
  return new Field(document, [], document.value);
}

/** VS Code calls the map "servers", and keeps it under "mcp" in its settings. */
function serverMaps(root: Field): Field[] {
  const settings = root.get("mcp");
  const maps = [root.get("mcpServers"), root.get("servers"), ...(settings.isMap ? [settings.get("servers")] : [])];
  return maps.filter((map) => map.given);
}

async function parse(file: string, text: string): Promise<Document> {
  if (/^\.toml$/i.test(extname(file))) throw new UsageError(`${file}: the config must be JSON or YAML, not TOML.`);
  const isJson = !/^\.ya?ml$/i.test(extname(file)) && (/^\.jsonc?$/i.test(extname(file)) || /^\s*[{/]/.test(text));
  const parser = isJson ? (await import("./json.ts")).parseJson : (await import("./yaml.ts")).parseYaml;
  try {
    return parser(file, text);
  } catch (error) {
    // Nesting without end, and aliases that are missing or that multiply, get past the parsers' own lists of errors.
    throw error instanceof UsageError ? error : new UsageError(`${file}: cannot be parsed: ${messageOf(error)}.`);
  }
}
