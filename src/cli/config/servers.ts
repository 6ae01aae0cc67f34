import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { parseEnv } from "node:util";
import { EXPOSURES, type Exposure } from "../../catalog/tool.ts";
import { messageOf } from "../../errors.ts";
import { planServer, type ServerPlan } from "../../sources/mcp/plan.ts";
import type { Field } from "./field.ts";
import { refuseMisspeltKeys } from "./keys.ts";
import { Variables } from "./variables.ts";

const SERVER_KEYS = ["command", "args", "env", "cwd", "exposure", "toolExposure", "disabled", "enabled"];
/** What clients call the address of a remote server. */
const URL_KEYS = ["url", "serverUrl", "httpUrl"];
/** What clients call the list of a server's tools that are not to be used. */
const OFF_KEYS = ["disabledTools", "excludeTools"];

export function readServers(maps: readonly Field[], folder: string, env: NodeJS.ProcessEnv): ServerPlan[] {
  const names = new Set<string>();
  const entries = maps.flatMap((map) => map.members());
  return entries.flatMap((entry) => {
    if (isComment(entry)) return [];
    if (names.has(entry.key)) entry.fail("has the name of another server");
    names.add(entry.key);
    // One level of indentation too many would otherwise switch a policy off in silence.
    const policy = entry.key === "policy" && !entry.isMap ? entry : entry.get("policy").given;
    policy?.fail("belongs at the top level of the file");
    if (entry.get("disabled").given?.flag() || entry.get("enabled").given?.flag() === false) return [];
    refuseMisspeltKeys(entry, SERVER_KEYS);
    return [readServer(entry, folder, new Variables(env, folder))];
  });
}

function isComment(entry: Field): boolean {
  return typeof entry.value === "string" && /^[/#_$]/.test(entry.key);
}

function readServer(entry: Field, folder: string, variables: Variables): ServerPlan {
  const url = URL_KEYS.map((key) => entry.get(key).value).find((value) => value !== undefined);
  if (url !== undefined) return planServer(entry.key, { url });

  const expand = (field: Field) => variables.expand(field.text());
  const path = (field: Field) => expand(field).replace(/^~(?=$|[\\/])/, homedir);
  const mapOf = <Value>(key: string, read: (field: Field) => Value) =>
    Object.fromEntries(
      entry
        .get(key)
        .members()
        .map((member) => [member.key, read(member)]),
    );
  const cwd = entry.get("cwd").given;
  const server = {
    command: path(entry.get("command")),
    args: entry.get("args").items().map(expand),
    env: mapOf("env", expand),
    cwd: cwd && resolve(folder, path(cwd)),
    exposure: entry.get("exposure").given?.oneOf(EXPOSURES),
    toolExposure: { ...mapOf("toolExposure", (field) => field.oneOf(EXPOSURES)), ...switchedOff(entry) },
  };
  const envField = entry.get("envFile").given;
  const envFile = envField && resolve(folder, path(envField));
  const unset = [...variables.unset];
  const unusable = (reason: string): ServerPlan => ({ kind: "unusable", name: entry.key, reason });
  if (unset.length > 1) return unusable(`the variables ${unset.join(", ")} are not set`);
  if (unset.length > 0) return unusable(`the variable ${unset[0]} is not set`);
  try {
    const saved = envFile && parseEnv(new TextDecoder().decode(readFileSync(envFile)));
    return planServer(entry.key, { ...server, env: { ...saved, ...server.env } }, variables.used);
  } catch (error) {
    return unusable(`its "envFile" cannot be read: ${messageOf(error)}`);
  }
}

/** A tool that a person has switched off in another client stays off. */
function switchedOff(entry: Field): Record<string, Exposure> {
  const names = OFF_KEYS.flatMap((key) => entry.get(key).items());
  return Object.fromEntries(names.map((name) => [name.text(), "hidden"]));
}
