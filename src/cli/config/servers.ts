import { resolve } from "node:path";
import { EXPOSURES } from "../../catalog/tool.ts";
import { planServer, type ServerPlan } from "../../sources/mcp/plan.ts";
import type { Field } from "./field.ts";
import { refuseMisspeltKeys } from "./keys.ts";
import { Variables } from "./variables.ts";

const SERVER_KEYS = ["command", "args", "env", "cwd", "exposure", "toolExposure", "disabled", "enabled"];
/** What clients call the address of a remote server. */
const URL_KEYS = ["url", "serverUrl", "httpUrl"];

export function readServers(servers: Field, folder: string, env: NodeJS.ProcessEnv): ServerPlan[] {
  return servers.members().flatMap((entry) => {
    if (isComment(entry)) return [];
    // One level of indentation too many would otherwise switch a policy off in silence.
    const policy = entry.key === "policy" && !entry.isMap ? entry : entry.get("policy").given;
    policy?.fail("belongs at the top level of the file");
    if (entry.get("disabled").given?.flag() || entry.get("enabled").given?.flag() === false) return [];
    refuseMisspeltKeys(entry, SERVER_KEYS);
    return [readServer(entry, folder, new Variables(env))];
  });
}

function isComment(entry: Field): boolean {
  return typeof entry.value === "string" && /^[/#_$]/.test(entry.key);
}

function readServer(entry: Field, folder: string, variables: Variables): ServerPlan {
  const url = URL_KEYS.map((key) => entry.get(key).value).find((value) => value !== undefined);
  if (url !== undefined) return planServer(entry.key, { url });

  const expand = (field: Field) => variables.expand(field.text());
  const mapOf = <Value>(key: string, read: (field: Field) => Value) =>
    Object.fromEntries(
      entry
        .get(key)
        .members()
        .map((member) => [member.key, read(member)]),
    );
  const cwd = entry.get("cwd").given;
  const server = {
    command: expand(entry.get("command")),
    args: entry.get("args").items().map(expand),
    env: mapOf("env", expand),
    cwd: cwd && resolve(folder, expand(cwd)),
    exposure: entry.get("exposure").given?.oneOf(EXPOSURES),
    toolExposure: mapOf("toolExposure", (field) => field.oneOf(EXPOSURES)),
  };
  const unset = [...variables.unset];
  if (unset.length === 0) return planServer(entry.key, server, variables.used);
  const reason =
    unset.length > 1 ? `the variables ${unset.join(", ")} are not set` : `the variable ${unset} is not set`;
  return { kind: "unusable", name: entry.key, reason };
}
