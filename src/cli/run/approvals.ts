import { inspect } from "node:util";
import type { ApprovalAnswer, ApprovalRequest } from "../../runtime/types.ts";
import { oneLine, printable } from "../output.ts";
import type { Display } from "./display.ts";
import { Keyboard } from "./keyboard.ts";

const WHOLE = { depth: null, maxStringLength: null, maxArrayLength: null };
/** Each value is cut by itself, so that a long one cannot push the others out of sight. */
const BRIEF = { depth: 6, maxStringLength: 400, maxArrayLength: 20 };
const BRIEF_CHARS = 4000;

interface ApprovalOptions {
  display: Display;
  yes: boolean;
  configFile: string;
}

/** Answers the calls that the policy leaves to a person. The runtime never asks about one that a rule denies. */
export class Approvals {
  readonly #options: ApprovalOptions;
  /** Answers that hold for every further call of a tool. */
  readonly #standing = new Map<string, ApprovalAnswer>();
  #keyboard: Keyboard | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(options: ApprovalOptions) {
    this.#options = options;
  }

  answer(request: ApprovalRequest): ApprovalAnswer | Promise<ApprovalAnswer> {
    if (this.#options.yes) return true;
    const answer = this.#queue.then(() => this.#standing.get(request.tool) ?? this.#decide(request));
    this.#queue = answer.catch(() => {});
    return answer;
  }

  close(): void {
    this.#keyboard?.close();
  }

  async #decide(request: ApprovalRequest): Promise<ApprovalAnswer> {
    if (request.signal.aborted) return false;
    this.#keyboard ??= Keyboard.open();
    if (!this.#keyboard) return this.#unattended(request.tool);
    const release = this.#options.display.hold();
    return this.#ask(this.#keyboard, request).finally(release);
  }

  async #ask(keyboard: Keyboard, { tool, args, signal }: ApprovalRequest): Promise<ApprovalAnswer> {
    const whole = inspect(args, WHOLE);
    const brief = inspect(args, BRIEF).slice(0, BRIEF_CHARS);
    const cut = brief === whole ? "" : "\nThe arguments are cut short here. Type v to view all of them.";
    say(`\nThe script wants to call ${oneLine(tool, 500)} with\n${brief}${cut}\n`);
    while (!signal.aborted) {
      say("Allow? [y]es, [N]o, [a]ll calls of this tool, [d]eny all of them: ");
      const typed = await keyboard.line(signal);
      if (typed === undefined) break;
      const choice = typed.trim().toLowerCase();
      if (/^(y|yes)$/.test(choice)) return true;
      if (/^(n|no|)$/.test(choice)) return false;
      if (/^(a|all)$/.test(choice)) return this.#stand(tool, true);
      if (/^(d|deny)$/.test(choice)) return this.#stand(tool, false);
      if (choice === "v") say(`${whole}\n`);
    }
    say("\n");
    return signal.aborted ? false : this.#unattended(tool);
  }

  #unattended(tool: string): ApprovalAnswer {
    const rule = `{ "tool": ${JSON.stringify(tool)}, "action": "allow" }`;
    const reason = `Nobody is at a terminal to approve it. Pass --yes, or put ${rule} first in "policy" in ${this.#options.configFile}.`;
    // The script may catch its error, and then the person would never learn of the denial.
    this.#options.display.warn(`Denied ${tool}. ${reason}`);
    return this.#stand(tool, { approved: false, reason });
  }

  #stand(tool: string, answer: ApprovalAnswer): ApprovalAnswer {
    this.#standing.set(tool, answer);
    return answer;
  }
}

function say(text: string): void {
  process.stderr.write(printable(text));
}
