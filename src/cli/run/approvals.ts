import { count } from "../../dialects/text.ts";
import type { ApprovalAnswer, ApprovalRequest } from "../../runtime/types.ts";
import type { Verdict } from "../../storage/storage.ts";
import { Keyboard } from "../approvals/keyboard.ts";
import { ask, briefCalls, type Reply, say, wholeCalls } from "../approvals/question.ts";
import type { Display } from "./display.ts";

type Batch = ApprovalRequest["together"];
/** By call id. */
type Verdicts = Map<string, Verdict>;

interface ApprovalOptions {
  display: Display;
  yes: boolean;
  configFile: string;
  /** Whether there is a database to keep an answer in. */
  always: boolean;
}

/** Answers the calls that the policy leaves to a person. The runtime never asks about one that a rule denies. */
export class Approvals {
  readonly #options: ApprovalOptions;
  /** Answers for the rest of this run, by tool. The runtime would keep them for the conversation, which other runs share. */
  readonly #standing = new Map<string, Verdict>();
  readonly #batches = new WeakMap<Batch, Promise<Verdicts>>();
  #keyboard: Keyboard | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(options: ApprovalOptions) {
    this.#options = options;
  }

  async answer({ together, callId }: ApprovalRequest): Promise<ApprovalAnswer> {
    if (this.#options.yes) return true;
    let verdicts = this.#batches.get(together);
    if (!verdicts) {
      verdicts = this.#queue.then(() => this.#decide(together));
      this.#batches.set(together, verdicts);
      this.#queue = verdicts.catch(() => {});
    }
    return (await verdicts).get(callId) ?? false;
  }

  close(): void {
    this.#keyboard?.close();
  }

  async #decide(batch: Batch): Promise<Verdicts> {
    const verdicts: Verdicts = new Map();
    const standing = new Map(this.#standing);
    const settle = async (candidates: Batch): Promise<void> => {
      const calls = candidates.filter(({ tool, signal }) => !signal.aborted && !standing.has(tool));
      if (calls.length === 0) return;
      const reply = await this.#ask(calls);
      if (reply === "each") for (const call of calls) await settle([call]);
      else {
        for (const { tool, callId, signal } of calls) {
          if (signal.aborted || standing.has(tool)) continue;
          const { scope, ...once } = typeof reply === "string" ? this.#unattended(tool) : reply;
          if (!scope) verdicts.set(callId, once);
          else {
            this.#standing.set(tool, once);
            // Each of the batch's calls then waits for the answer to be stored, so they go out in their order.
            standing.set(tool, scope === "always" ? { ...once, scope } : once);
          }
        }
      }
    };
    await settle(batch);
    for (const { tool, callId } of batch) {
      const verdict = verdicts.get(callId) ?? standing.get(tool);
      if (verdict) verdicts.set(callId, verdict);
    }
    return verdicts;
  }

  async #ask(calls: Batch): Promise<Reply> {
    const { display, always } = this.#options;
    this.#keyboard ??= Keyboard.open();
    if (!this.#keyboard) return "gone";
    const release = display.hold();
    const brief = briefCalls(calls);
    say(`\nThe script wants to make ${count(calls.length, "call")}:\n${brief}`);
    const question = { calls, span: "run", always, enter: "deny", isCut: brief !== wholeCalls(calls) } as const;
    return ask(this.#keyboard, question, allAborted(calls)).finally(release);
  }

  #unattended(tool: string): Verdict {
    const rule = `{ "tool": ${JSON.stringify(tool)}, "action": "allow" }`;
    const reason = `Nobody is at a terminal to approve it. Pass --yes, or put ${rule} first in "policy" in ${this.#options.configFile}.`;
    // The script may catch its error, and then the person would never learn of the denial.
    this.#options.display.warn(`Denied ${tool}. ${reason}`);
    return { approved: false, reason, scope: "conversation" };
  }
}

/** None of the calls' signals may have aborted yet. */
function allAborted(calls: Batch): AbortSignal {
  const controller = new AbortController();
  let open = calls.length;
  for (const { signal } of calls) signal.addEventListener("abort", () => --open === 0 && controller.abort());
  return controller.signal;
}
