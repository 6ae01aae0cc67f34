import { constants } from "node:os";
import { createRuntime } from "../../index.ts";
import { LIMITS } from "../../limits.ts";
import type { CallResult, Content, DialectName } from "../../runtime/types.ts";
import { loadConfig } from "../config/load.ts";
import { UsageError } from "../errors.ts";
import { print } from "../output.ts";
import { readText } from "../read.ts";
import { sourcesOf } from "../servers.ts";
import { Approvals } from "./approvals.ts";
import { Display } from "./display.ts";
import { follow } from "./follow.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** UTF-8 takes at most three bytes for each unit of a JavaScript string. The runtime enforces the exact limit. */
const SOURCE_BYTES = 3 * LIMITS.sourceChars;

interface RunFlags {
  config?: string;
  dialect?: string;
  input?: string[];
  yes?: boolean;
  json?: boolean;
}

export async function run(files: string[], flags: RunFlags): Promise<number> {
  const dialect = dialectOf(flags.dialect);
  const inputs = Object.fromEntries((flags.input ?? []).map(inputOf));
  const config = await loadConfig(flags.config);
  const code = await readScript(files);

  const { signal, release } = cancelOnSignals();
  const display = new Display();
  const approvals = new Approvals({ display, yes: flags.yes === true, configFile: config.file });
  const runtime = await createRuntime({
    ...config.settings,
    sources: await sourcesOf(config.servers, (group) => display.server(group)),
    approve: (request) => approvals.answer(request),
  });

  try {
    const conversation = await runtime.conversation({ dialect });
    conversation.on("event", (event) => display.event(event));
    const earlier: Content[][] = [];
    const result = await follow(conversation, dialect, { code, inputs }, signal, (blocks) => {
      if (flags.json) earlier.push(blocks);
      else display.output(asText(blocks));
    });
    display.finish(result);
    if (flags.json) print(asJson({ ...result, content: [...earlier, result.content].flat() }));
    else print(asText(result.content));
    return signal.reason ?? (result.status === "completed" ? 0 : 1);
  } finally {
    approvals.close();
    await runtime.close();
    // A slow reader may still hold the process, and Ctrl-C must be able to end that wait.
    release();
  }
}

/**
 * Aborts with the exit code that a shell gives for the signal. A repeat changes nothing: npm passes on the Ctrl-C that
 * the terminal has already sent, and the clean-up is bounded.
 */
function cancelOnSignals(): { signal: AbortSignal; release(): void } {
  const controller = new AbortController();
  const cancel = (name: (typeof SIGNALS)[number]): void => controller.abort(128 + constants.signals[name]);
  for (const name of SIGNALS) process.on(name, cancel);
  return {
    signal: controller.signal,
    release() {
      for (const name of SIGNALS) process.off(name, cancel);
    },
  };
}

function dialectOf(name = "codemode"): DialectName {
  if (name === "codemode" || name === "exec") return name;
  throw new UsageError(`--dialect must be codemode or exec, not "${name}".`);
}

function inputOf(pair: string): [string, string] {
  const split = pair.indexOf("=");
  if (split < 1) throw new UsageError("--input needs a name and a value, as in --input city=Oslo.");
  return [pair.slice(0, split), pair.slice(split + 1)];
}

function readScript([file, ...others]: string[]): Promise<string> {
  if (others.length > 0) throw new UsageError(`run takes one script, and got also "${others[0]}".`);
  if (file === undefined && process.stdin.isTTY) throw new UsageError("Name a script file, or - to type the script.");
  return file === undefined || file === "-"
    ? readText("stdin", SOURCE_BYTES, process.stdin)
    : readText(file, SOURCE_BYTES);
}

function asText(content: readonly Content[]): string {
  return content
    .map((block) =>
      block.type === "text" ? block.text : `[${block.mimeType}, ${Buffer.byteLength(block.data, "base64")} bytes]`,
    )
    .map((text) => (text.endsWith("\n") ? text : `${text}\n`))
    .join("");
}

function asJson({ status, content, cellId, calls }: CallResult): string {
  return `${JSON.stringify({ status, content, cellId: cellId ?? null, calls })}\n`;
}
