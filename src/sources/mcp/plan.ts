import { EXPOSURES, type Exposure } from "../../catalog/tool.ts";

/** A server that runs as a child process and speaks MCP on its stdin and stdout. */
export interface McpServer {
  /** A program, by path or on the PATH. No shell reads it. */
  command: string;
  args?: readonly string[];
  /** Added to the few variables that a server inherits, such as `PATH` and `HOME`. */
  env?: Readonly<Record<string, string | undefined>>;
  cwd?: string;
  /** Default: `deferred`. */
  exposure?: Exposure;
  /** By the server's own name for a tool. An exact name wins, then the first pattern with `*` that matches. */
  toolExposure?: Readonly<Record<string, Exposure>>;
}

/** Values to keep out of messages, by the name that stands in for each. */
export type Secrets = Readonly<Record<string, string | undefined>>;

export type ServerPlan =
  | { kind: "stdio"; name: string; server: McpServer; secrets: Secrets }
  | { kind: "unusable"; name: string; reason: string };

/** Checks an entry that may come straight from a file. A bad one fails alone, as a server that cannot start does. */
export function planServer(name: string, entry: unknown, secrets: Secrets = {}): ServerPlan {
  const reason = problemOf(entry);
  if (reason !== undefined) return { kind: "unusable", name, reason };
  const server = entry as McpServer;
  return { kind: "stdio", name, server, secrets: { ...secrets, ...server.env } };
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function problemOf(entry: unknown): string | undefined {
  if (!isRecord(entry)) return 'its entry must be an object with a "command"';
  const { url, command, args = [], env = {}, cwd = ".", exposure = "deferred", toolExposure = {} } = entry;
  if (url !== undefined) return 'it has a "url", and only stdio servers (with a "command") are supported';
  if (!isText(command) || command === "") return '"command" must be the name or path of a program';
  if (!Array.isArray(args) || !args.every(isText)) return '"args" must be a list of strings without NUL characters';
  if (!isRecord(env) || !Object.values(env).every((value) => value === undefined || isText(value))) {
    return '"env" must map names to strings without NUL characters';
  }
  if (!isText(cwd)) return '"cwd" must be the path of a folder';
  if (!isExposure(exposure)) return `"exposure" must be one of ${EXPOSURES.join(", ")}`;
  if (!isRecord(toolExposure) || !Object.values(toolExposure).every(isExposure)) {
    return `"toolExposure" must map tool names to one of ${EXPOSURES.join(", ")}`;
  }
  return undefined;
}

// Node refuses a NUL in an argument or a variable with an error that quotes the value, which may be a secret.
function isText(value: unknown): value is string {
  return typeof value === "string" && !value.includes("\0");
}

function isExposure(value: unknown): boolean {
  return EXPOSURES.includes(value as Exposure);
}
