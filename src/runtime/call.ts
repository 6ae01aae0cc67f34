// The one path that every call takes, direct or nested: validate, policy, approval, execute, record.
import { signatureOf } from "../catalog/declare/declare.ts";
import type { CatalogTool } from "../catalog/entry.ts";
import { clip } from "../catalog/schema/json-schema.ts";
import type { McpResult, ToolContext } from "../catalog/tool.ts";
import type { CallFacts, CallStatus } from "../dialects/calls.ts";
import { messageOf, OutcomeUnknownError } from "../errors.ts";
import { toJson } from "../json.ts";
import { LIMITS } from "../limits.ts";
import type { Rejection } from "../sandbox/protocol.ts";
import type { Context } from "./context.ts";
import { formatRule } from "./policy.ts";
import type { ApprovalAnswer, ToolCall } from "./types.ts";

/** `json` is absent for `undefined`. */
export type Settlement = { ok: true; json: string | undefined } | { ok: false; rejection: Rejection };

type FailureCode = "invalid_arguments" | "denied" | "tool_failed" | "outcome_unknown" | "invalid_result";

export interface Caller {
  readonly context: Context;
  readonly cellId: string | undefined;
  /** Stands still while a person thinks. */
  readonly deadline?: { hold(): void; release(): void } | undefined;
  /** Not called for a call that was cancelled. */
  settled(call: Call, settlement: Settlement): void;
}

export class Call implements CallFacts {
  status: CallStatus = "queued";
  error: string | undefined;
  unseen: CallFacts["unseen"];
  #announced = false;
  #sentAt: number | undefined;
  #durationMs = 0;
  #resultChars: number | undefined;
  #controller: AbortController | undefined;
  #final: ToolCall | undefined;

  /** `args` stays JSON. Each reader parses its own copy, so none can change what another has approved or recorded. */
  constructor(
    readonly id: string,
    readonly tool: CatalogTool,
    readonly args: string,
    private readonly caller: Caller,
  ) {}

  get isOpen(): boolean {
    return this.status === "queued" || this.status === "awaiting_approval" || this.status === "running";
  }

  /** Never rejects. After each wait, it goes on only if the call has not been cancelled meanwhile. */
  async run(): Promise<void> {
    const { tool } = this;
    this.#announce();
    const checked = await tool.validate(JSON.parse(this.args));
    if (!this.isOpen) return;
    if (!checked.ok) {
      const problems = checked.problems.map((problem) => `- ${problem}`).join("\n");
      const message = `Invalid arguments for ${tool.identifier}:\n${problems}\nSignature: ${signatureOf(tool)}`;
      return this.#fail("invalid_arguments", message);
    }
    const rule = this.caller.context.services.toolbox.policy.ruleFor(tool.source);
    if (rule.action === "deny")
      return this.#fail("denied", `${tool.name} is denied by the policy rule ${formatRule(rule)}.`);
    if (rule.action === "ask") {
      const denial = await this.#ask();
      if (!this.isOpen) return;
      if (denial) return this.#fail("denied", denial);
    }
    this.status = "running";
    this.#sentAt = performance.now();
    let value: unknown;
    try {
      value = await tool.source.execute(checked.value, this.#toolContext());
    } catch (thrown) {
      if (!(thrown instanceof OutcomeUnknownError)) return this.#fail("tool_failed", messageOf(thrown));
      return this.#fail("outcome_unknown", `${thrown.message} The outcome is unknown: it may have taken effect.`);
    }
    this.#resolve(value);
  }

  cancel(): void {
    if (!this.isOpen) return;
    this.unseen = "abandoned";
    this.#finish(this.status === "running" ? "unknown" : "cancelled");
    this.#controller?.abort();
  }

  record(): ToolCall {
    if (this.#final) return this.#final;
    const durationMs = this.isOpen ? this.#elapsedMs() : this.#durationMs;
    const record: ToolCall = {
      id: this.id,
      tool: this.tool.name,
      args: JSON.parse(this.args),
      status: this.status,
      durationMs,
    };
    if (this.#resultChars !== undefined) record.resultChars = this.#resultChars;
    if (this.error !== undefined) record.error = this.error;
    if (!this.isOpen) this.#final = record;
    return record;
  }

  /** Returns the reason for a denial. Only `true` allows. */
  async #ask(): Promise<string | undefined> {
    const { context, cellId, deadline } = this.caller;
    const { services, session, owner, project } = context;
    const tool = this.tool.name;
    if (!services.approve) {
      const rule = formatRule({ tool, action: "allow" });
      return `${tool} needs approval, and there is nobody to ask. The host can allow it with the policy rule ${rule}.`;
    }
    this.status = "awaiting_approval";
    deadline?.hold();
    session.emit(() => ({ type: "approval_requested", cellId, call: this.record() }));
    let answer: ApprovalAnswer;
    try {
      const who = { conversationId: owner.conversation, user: owner.user, project };
      const args = JSON.parse(this.args);
      answer =
        this.isOpen &&
        (await services.approve({ tool, args, callId: this.id, cellId, ...who, signal: this.#signal() }));
    } catch (error) {
      answer = { approved: false, reason: `asking for approval failed: ${messageOf(error)}` };
    }
    deadline?.release();
    const { approved, reason } =
      typeof answer === "object" && answer ? answer : { approved: answer, reason: undefined };
    if (this.isOpen)
      session.emit(() => ({ type: "approval_answered", cellId, call: this.record(), approved: approved === true }));
    return approved === true ? undefined : `The call of ${tool} was denied${reason ? `: ${messageOf(reason)}` : "."}`;
  }

  #toolContext(): ToolContext {
    const { owner, project } = this.caller.context;
    const signal = (): AbortSignal => this.#signal();
    return {
      // Most quick tools never read it, and it costs more to make than the rest of the call.
      get signal() {
        return signal();
      },
      user: owner.user,
      project,
      callId: this.id,
    };
  }

  #signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.unseen === "abandoned") this.#controller.abort();
    return this.#controller.signal;
  }

  #resolve(value: unknown): void {
    if (!this.isOpen) return;
    let json: string | undefined;
    try {
      json = toJson(value, LIMITS.resultChars);
    } catch (error) {
      const why = messageOf(error).split("\n")[0];
      this.#fail("invalid_result", `${this.tool.name} ran, but its result cannot be passed on as JSON: ${why}.`);
      return;
    }
    this.#resultChars = json?.length ?? 0;
    const isError = this.tool.resultKind === "mcp" && (value as McpResult).isError === true;
    if (isError) {
      const texts = (value as McpResult).content.flatMap((block) => (block?.type === "text" ? block.text : []));
      this.error = clip(texts.join("\n"), LIMITS.errorChars);
      this.unseen = "isError";
    }
    this.#finish(isError ? "failed" : "done");
    this.caller.settled(this, { ok: true, json });
  }

  #fail(code: FailureCode, text: string): void {
    if (!this.isOpen) return;
    const message = clip(text, LIMITS.resultChars);
    this.error = clip(message, LIMITS.errorChars);
    // A tool whose result is of no use has still done its work.
    this.#finish(code === "outcome_unknown" ? "unknown" : code === "invalid_result" ? "done" : "failed");
    const name = code === "invalid_arguments" ? "TypeError" : "Error";
    this.caller.settled(this, { ok: false, rejection: { name, message, tool: this.tool.name, code } });
  }

  #finish(status: CallStatus): void {
    this.status = status;
    this.#durationMs = this.#elapsedMs();
    this.#announce();
    this.caller.context.session.emit(() => ({ type: "call_ended", cellId: this.caller.cellId, call: this.record() }));
  }

  #announce(): void {
    if (this.#announced) return;
    this.#announced = true;
    this.caller.context.session.emit(() => ({ type: "call_started", cellId: this.caller.cellId, call: this.record() }));
  }

  #elapsedMs(): number {
    return this.#sentAt === undefined ? 0 : performance.now() - this.#sentAt;
  }
}
