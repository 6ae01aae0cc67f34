// Commands are imported when they run, so that --help and --version load nothing else.
import { type ParseArgsConfig, parseArgs } from "node:util";
import manifest from "../../package.json" with { type: "json" };
import { ToolcellError } from "../errors.ts";
import { UsageError } from "./errors.ts";
import { HELP } from "./help.ts";
import { print, warn } from "./output.ts";
import { useProfile } from "./profile.ts";

const COMMON = { help: { type: "boolean", short: "h" }, profile: { type: "string" } } as const;
const WITH_CONFIG = { ...COMMON, config: { type: "string" } } as const;
const GATEWAY = { ...WITH_CONFIG, dialect: { type: "string" } } as const;
const WITH_DATABASE = { ...COMMON, database: { type: "string" }, json: { type: "boolean" } } as const;
const AGENT = {
  ...WITH_CONFIG,
  prompt: { type: "string", short: "p" },
  resume: { type: "string" },
  tools: { type: "string" },
  "exclude-tools": { type: "string" },
  model: { type: "string" },
  yes: { type: "boolean" },
  json: { type: "boolean" },
} as const;

async function main([command, ...args]: string[]): Promise<number> {
  switch (command) {
    case "run": {
      const { values, positionals } = parse(args, {
        ...WITH_CONFIG,
        dialect: { type: "string" },
        input: { type: "string", multiple: true },
        yes: { type: "boolean" },
        json: { type: "boolean" },
      });
      return values.help ? show(HELP) : (await import("./run/command.ts")).run(positionals, values);
    }
    case "tools": {
      const { values, positionals } = parse(args, { ...WITH_CONFIG, types: { type: "boolean" } });
      return values.help ? show(HELP) : (await import("./tools.ts")).tools(positionals.join(" ").trim(), values);
    }
    case "mcp": {
      const { values, positionals } = parse(args, GATEWAY);
      return values.help ? show(HELP) : (await import("./gateway/mcp.ts")).mcp(positionals, values);
    }
    case "serve": {
      const text = { type: "string" } as const;
      const { values, positionals } = parse(args, {
        ...GATEWAY,
        port: text,
        host: text,
        "public-url": text,
        log: text,
      });
      return values.help ? show(HELP) : (await import("./serve/command.ts")).serve(positionals, values);
    }
    case "worker": {
      const text = { type: "string" } as const;
      const { values, positionals } = parse(args, { ...WITH_CONFIG, port: text, host: text, log: text });
      return values.help ? show(HELP) : (await import("./worker/command.ts")).worker(positionals, values);
    }
    case "tokens": {
      const text = { type: "string" } as const;
      const { values, positionals } = parse(args, { ...COMMON, add: text, role: text, revoke: text });
      return values.help ? show(HELP) : (await import("./gateway/tokens.ts")).tokens(positionals, values);
    }
    case "login": {
      const { values, positionals } = parse(args, { ...WITH_CONFIG, user: { type: "string" } });
      return values.help ? show(HELP) : (await import("./login.ts")).login(positionals, values);
    }
    case "doctor": {
      const { values, positionals } = parse(args, { ...WITH_CONFIG, json: { type: "boolean" } });
      return values.help ? show(HELP) : (await import("./doctor/command.ts")).doctor(positionals, values);
    }
    case "approvals": {
      const { values, positionals } = parse(args, { ...WITH_DATABASE, revoke: { type: "string" } });
      return values.help ? show(HELP) : (await import("./approvals/command.ts")).approvals(positionals, values);
    }
    case "replay": {
      const { values, positionals } = parse(args, WITH_DATABASE);
      return values.help ? show(HELP) : (await import("./replay/command.ts")).replay(positionals, values);
    }
    case "save": {
      const text = { type: "string" } as const;
      const options = { ...COMMON, database: text, description: text, project: { type: "boolean" } } as const;
      const { values, positionals } = parse(args, options);
      return values.help ? show(HELP) : (await import("./save.ts")).save(positionals, values);
    }
    case "copy": {
      const { values, positionals } = parse(args, { ...COMMON, database: { type: "string" } });
      return values.help ? show(HELP) : (await import("./copy/command.ts")).copy(positionals, values);
    }
    case "conversations": {
      const { values, positionals } = parse(args, {
        ...COMMON,
        deleted: { type: "boolean" },
        json: { type: "boolean" },
      });
      return values.help ? show(HELP) : (await import("./agent/conversations.ts")).conversations(positionals, values);
    }
    case "--version":
    case "-v":
      return show(`${manifest.version}\n`);
    case "--help":
    case "-h":
    case "help":
      return show(HELP);
    case undefined:
      return agent([]);
    default:
      if (command.startsWith("-")) return agent([command, ...args]);
      throw await unknownCommand(command);
  }
}

async function unknownCommand(word: string): Promise<UsageError> {
  const { closest, distance } = await import("fastest-levenshtein");
  const near = closest(word, HELP.match(/(?<=^ {2}toolcell )[a-z]+/gm) ?? []);
  const advice = distance(word, near) <= 2 ? `Did you mean toolcell ${near}?` : "To ask the agent, pass -p PROMPT.";
  return new UsageError(`"${word}" is not a command. ${advice} See toolcell --help.`);
}

async function agent(args: string[]): Promise<number> {
  const joined: string[] = [];
  for (const arg of args) {
    // A rule such as -codemode, or a prompt that starts a list, would be taken for an option.
    const last = joined.at(-1) ?? "";
    if (/^--(exclude-)?tools$/.test(last) && /^-[^-]{2}/.test(arg)) joined.splice(-1, 1, `${last}=${arg}`);
    else if (/^(-p|--prompt)$/.test(last) && /^-.*\s/.test(arg)) joined.splice(-1, 1, `--prompt=${arg}`);
    else joined.push(arg);
  }
  const { values, positionals } = parse(joined, AGENT);
  return values.help ? show(HELP) : (await import("./agent/command.ts")).agent(positionals, values);
}

/** Also switches to the profile that the arguments name. */
function parse<const Options extends NonNullable<ParseArgsConfig["options"]>>(args: string[], options: Options) {
  const parsed = parseStrictly(args, options);
  const { profile, help } = parsed.values as { profile?: string; help?: boolean };
  if (!help) useProfile(profile);
  return parsed;
}

function parseStrictly<const Options extends NonNullable<ParseArgsConfig["options"]>>(
  args: string[],
  options: Options,
) {
  try {
    const parsed = parseArgs({ args, options, allowPositionals: true, tokens: true });
    // Keeping only the last of two would drop the policy of the first file, or leave the first answer standing.
    for (const [name, noun] of Object.entries({
      config: "file",
      database: "file",
      profile: "name",
      revoke: "id",
      add: "user",
      prompt: "prompt",
      resume: "id",
      tools: "list, with commas between its rules",
      "exclude-tools": "list, with commas between its names",
    })) {
      const uses = parsed.tokens.filter((token) => token.kind === "option" && token.name === name);
      if (uses.length > 1) throw new Error(`--${name} takes one ${noun}`);
    }
    return parsed;
  } catch (error) {
    const [problem = ""] = (error as Error).message.split(/\.\s/);
    // Node says this of an option that another follows, as in `-p --yes "Fix it"`.
    const plain = problem.replace("argument is ambiguous", "needs its value right after it");
    throw new UsageError(`${plain}. See toolcell --help.`);
  }
}

/** People also write `toolcell --profile work run`. */
function withCommandFirst(args: string[]): string[] {
  const at = args[0] === "--profile" ? 2 : args[0]?.startsWith("--profile=") ? 1 : 0;
  const command = args[at];
  return command === undefined || command.startsWith("-") ? args : [command, ...args.toSpliced(at, 1)];
}

function show(text: string): number {
  print(text);
  return 0;
}

/** Runs a command line, and returns its exit code. */
export function toolcell(args: string[]): Promise<number> {
  return main(withCommandFirst(args)).catch((error) => {
    if (!(error instanceof UsageError || error instanceof ToolcellError)) throw error;
    warn(error.message);
    return 2;
  });
}
