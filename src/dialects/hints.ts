// What to do in place of what the script tried.
import type { Catalog } from "../catalog/catalog.ts";
import { identifierOf } from "../catalog/names.ts";
import { clip } from "../catalog/schema/json-schema.ts";
import { nearNames } from "../catalog/search/near-names.ts";
import type { Dialect } from "./dialect.ts";
import { describeShape, type Received } from "./shape.ts";
import { oneLine } from "./text.ts";

const GLOBALS = ["searchTools", "describeTool", "describeNamespace", "loadOutput", "ALL_TOOLS", "inputs"];
const OUTPUT_GLOBALS = ["text", "image", "store", "load", "exit"];
const FIND = 'Find one with await searchTools("words").';
const NO_MODULES = "There are no modules, Node.js or files. Call a tool: await tools.NAME(args).";
const SLEEP = "await new Promise((resolve) => setTimeout(resolve, ms))";

/** Each row has the missing names, the hint, and the hint for a dialect without timers if that differs. */
const MISSING: readonly (readonly [names: string, hint: string, withoutTimers?: string])[] = [
  ["fetch XMLHttpRequest WebSocket axios", `There is no network. Call a tool that makes the request. ${FIND}`],
  ["require module exports fs path __dirname __filename Deno Bun", NO_MODULES],
  ["process", "There is no process or environment. Take data from the global `inputs`, and end early with exit()."],
  ["Buffer", "Use TextEncoder and TextDecoder for bytes, and Uint8Array.fromBase64(text) or bytes.toBase64()."],
  ["window document global self", "There is no browser. The global object is globalThis."],
  ["print", "Print with text(value)."],
  [
    "setTimeout clearTimeout setInterval clearInterval setImmediate sleep delay",
    `The only timers are setTimeout and clearTimeout. To pause or repeat: ${SLEEP}.`,
    "There are no timers. Await the calls themselves; for a deadline, set timeout_ms in the options line.",
  ],
  ["yield_control notify audio", "", "A codemode script runs to its end and prints with text(value) or image(value)."],
];

/** What the engine says when a value is not what the script took it for. */
const WRONG_SHAPE =
  /^TypeError: (?:not a function|cannot read property|value is not iterable|cannot convert to object)|^SyntaxError: .*(?:\bJSON\b|unexpected token: )/i;

export interface Circumstances {
  dialect: Dialect;
  catalog: Catalog | undefined;
  /** Whether the script made a request in the same breath as it failed. */
  hasUnsent: boolean;
  lastResult: Received | undefined;
}

/** For an error that the engine raised. */
export function hintFor(
  headline: string,
  { dialect, catalog, hasUnsent, lastResult }: Circumstances,
): string | undefined {
  if (WRONG_SHAPE.test(headline)) {
    if (hasUnsent) return "Tools and the search helpers return promises. Await one before you use its value.";
    return lastResult && describeShape(lastResult);
  }
  if (/^TypeError: BigInt/.test(headline)) return "JSON has no BigInt. Convert it with String(n) or Number(n).";
  if (/^ReferenceError: could not load module|^SyntaxError: import\.meta/.test(headline)) return NO_MODULES;
  if (/^\w+Error: (?:Maximum call stack|stack overflow)/.test(headline))
    return "Use a loop in place of deep recursion.";
  const name = /^ReferenceError: (\S+) is not defined/.exec(headline)?.[1];
  if (name === undefined) return undefined;
  const tool = catalog?.find(name);
  if (tool?.scriptable) return `Tools are members of \`tools\`: await tools.${tool.identifier}(args).`;
  const [, hint, withoutTimers = hint] = MISSING.find(([names]) => names.split(" ").includes(name)) ?? [];
  return dialect.script.background ? hint : withoutTimers;
}

/** Why a script cannot call `tools[name]`. `path` has the members that it went on to read. */
export function whyNoTool(name: string, path: string, catalog: Catalog): string {
  const member = identifierOf(name) === name ? `tools.${clip(name, 200)}` : `tools[${JSON.stringify(clip(name, 200))}]`;
  if (catalog.find(name)) return `${member} cannot be called from a script. Call it directly, as a tool of its own.`;
  if (GLOBALS.includes(name)) return `${member} is not a tool. ${name} is a global: leave out "tools.".`;
  const down = whyDown(name + path, catalog);
  if (down) return `${member} is not available. ${down}`;
  const near = nearTools(name + path, catalog);
  if (near.length > 0) return `${member} is not a tool. Did you mean ${near.join(" or ")}?`;
  if (OUTPUT_GLOBALS.includes(name)) return `${member} is not a tool. ${name} is a global: leave out "tools.".`;
  return `${member} is not a tool. ${catalog.callable.length > 0 ? FIND : "There are no tools."}`;
}

function nearTools(wanted: string, { callable }: Catalog): string[] {
  // The identifiers of tools that collide differ only in a hash, so their own names tell more.
  const colliders = callable.filter(({ name }) => name !== wanted && identifierOf(name) === wanted);
  if (colliders.length > 0) return colliders.slice(0, 3).map(({ name }) => `tools[${JSON.stringify(name)}]`);
  const identifiers = callable.map(({ identifier }) => identifier);
  return nearNames(wanted, identifiers).map((identifier) => `tools.${identifier}`);
}

/** If the name is one of a server that has not connected, what became of that server. */
export function whyDown(name: string, catalog: Catalog): string | undefined {
  const loose = (text: string): string => `${identifierOf(text).replace(/_+/g, "_")}_`;
  const group = catalog.groups
    .filter(({ namespace }) => loose(name).startsWith(loose(namespace)))
    .sort((a, b) => b.namespace.length - a.namespace.length)[0];
  if (!group || group.state.kind === "ready") return undefined;
  const server = `The server "${group.name}"`;
  return group.state.kind === "failed"
    ? `${server} failed: ${oneLine(group.state.reason, 600)}`
    : `${server} is still connecting. Try again later.`;
}
