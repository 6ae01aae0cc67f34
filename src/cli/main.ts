#!/usr/bin/env node
// Commands are imported when they run, so that --help and --version load nothing else.
import { type ParseArgsConfig, parseArgs } from "node:util";
import manifest from "../../package.json" with { type: "json" };
import { UsageError } from "./errors.ts";
import { HELP } from "./help.ts";
import { guardStreams, print, warn } from "./output.ts";

const COMMON = { config: { type: "string" }, help: { type: "boolean", short: "h" } } as const;

async function main([command, ...args]: string[]): Promise<number> {
  switch (command) {
    case "run": {
      const { values, positionals } = parse(args, {
        ...COMMON,
        dialect: { type: "string" },
        input: { type: "string", multiple: true },
        yes: { type: "boolean" },
        json: { type: "boolean" },
      });
      return values.help ? show(HELP) : (await import("./run/command.ts")).run(positionals, values);
    }
    case "tools": {
      const { values, positionals } = parse(args, { ...COMMON, types: { type: "boolean" } });
      return values.help ? show(HELP) : (await import("./tools.ts")).tools(positionals.join(" ").trim(), values);
    }
    case "--version":
    case "-v":
      return show(`${manifest.version}\n`);
    case "--help":
    case "-h":
    case "help":
      return show(HELP);
    case undefined:
      throw new UsageError(`Name a command.\n\n${HELP.trimEnd()}`);
    default:
      throw new UsageError(`"${command}" is not a command. Start with run or tools, or see toolcell --help.`);
  }
}

function parse<const Options extends NonNullable<ParseArgsConfig["options"]>>(args: string[], options: Options) {
  try {
    const parsed = parseArgs({ args, options, allowPositionals: true, tokens: true });
    // Keeping only the last of two files would drop the policy of the first.
    const configs = parsed.tokens.filter((token) => token.kind === "option" && token.name === "config");
    if (configs.length > 1) throw new Error("--config takes one file");
    return parsed;
  } catch (error) {
    throw new UsageError(`${(error as Error).message.split(/\.\s/)[0]}. See toolcell --help.`);
  }
}

function show(text: string): number {
  print(text);
  return 0;
}

guardStreams();
main(process.argv.slice(2)).then(
  // The process ends by itself, once a slow reader has taken all of the output.
  (code) => {
    process.exitCode ||= code;
  },
  (error) => {
    if (!(error instanceof UsageError)) throw error;
    warn(error.message);
    process.exitCode = 2;
  },
);
