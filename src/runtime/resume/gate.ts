// Decides, for each call of a resumed script, whether it is answered from the record, sent, held or refused.
//
// A new write is held until the script can get no further on recorded results. Only then is it known which earlier writes
// the script no longer makes, and a new write to the same tool may be one of those with changed arguments.
import { hash } from "node:crypto";
import type { Resume } from "../../cells/journal.ts";
import type { RecordedCall } from "../../cells/recorded-calls.ts";
import type { Dialect } from "../../dialects/dialect.ts";
import { describeRepeat, describeUnknown, type ResumeFacts } from "../../dialects/resume.ts";
import { LIMITS } from "../../limits.ts";
import type { Call } from "../call.ts";
import { closest } from "./difference.ts";
import { keyOf, type Ledger } from "./ledger.ts";

export interface GateHost {
  readonly cellId: string;
  readonly dialect: Dialect;
  /** How many calls and timers the script waits for, or nothing while it runs. */
  waitingFor(): number | undefined;
  send(call: Call): void;
  reuse(call: Call, earlier: RecordedCall): void;
}

const LISTED_PERMITS = 50;

export class Gate {
  readonly #held = new Map<string, Call[]>();
  readonly #refused: Call[] = [];
  readonly #allowed: ReadonlySet<string>;
  /** Permits that have served are left out of the next options line, where they would allow one more repeat. */
  readonly #unused: Set<string>;
  #patience: NodeJS.Timeout | undefined;
  #isOverdue = false;

  constructor(
    readonly ledger: Ledger,
    private readonly resume: Resume,
    private readonly host: GateHost,
  ) {
    this.#allowed = new Set(resume.allowRepeat);
    this.#unused = new Set(resume.allowRepeat);
  }

  get facts(): ResumeFacts {
    const allowAll = this.#optionsLine(this.#refused.slice(0, LISTED_PERMITS), false);
    const refused = this.#refused;
    return { from: this.resume.from, refused, allowAll, unmatched: this.ledger.allUnmatched() };
  }

  admit(call: Call): void {
    const { name } = call.tool;
    const match = this.ledger.match(name, call.args, this.#permits(call.tool, call.args));
    if (match.kind === "done") {
      this.host.reuse(call, match.earlier);
    } else if (match.kind === "unknown") {
      this.#refuse(call, "outcome_unknown", describeUnknown(call, this.#optionsLine([call], true)));
    } else if (match.kind === "retry" || !call.isWrite) {
      if (match.kind === "retry") call.key = match.earlier.key;
      this.host.send(call);
    } else {
      const held = this.#held.get(name) ?? [];
      this.#held.set(name, held);
      held.push(call);
    }
  }

  /** For a call that this cell made before it was rebuilt. */
  readmit({ tool, args }: RecordedCall, identifier: string): void {
    this.ledger.match(tool, args, this.#permits({ name: tool, identifier }, args));
  }

  /** Called whenever the script waits. */
  release(): void {
    let suspects = 0;
    for (const [name, calls] of this.#held) {
      const { identifier } = (calls[0] as Call).tool;
      const isFree = this.ledger.unmatched(name).size === 0 || this.#allowed.has(name) || this.#allowed.has(identifier);
      const kept: Call[] = [];
      for (const call of calls) {
        if (isFree || this.#permits(call.tool, call.args)) this.host.send(call);
        else kept.push(call);
      }
      if (kept.length > 0) this.#held.set(name, kept);
      else this.#held.delete(name);
      suspects += kept.length;
    }
    // A timer or a live call may yet lead the script to the unmatched writes. It may also wait on a held one, for ever.
    if (suspects > 0 && !this.#isOverdue && this.host.waitingFor() !== suspects) {
      this.#patience ??= setTimeout(() => this.#runOutOfPatience(), LIMITS.resumeHoldMs);
      return;
    }
    for (const call of this.close()) {
      const { earlier, difference } = closest(call.args, this.ledger.unmatched(call.tool.name));
      this.#refuse(
        call,
        "possible_repeat",
        describeRepeat(call, earlier, difference, this.#optionsLine([call], false)),
      );
    }
  }

  /** Gives up the calls that it holds. */
  close(): Call[] {
    const calls = [...this.#held.values()].flat();
    this.#held.clear();
    clearTimeout(this.#patience);
    this.#patience = undefined;
    this.#isOverdue = false;
    return calls;
  }

  #runOutOfPatience(): void {
    this.#isOverdue = true;
    if (this.host.waitingFor() !== undefined) this.release();
  }

  #permits(tool: Named, args: string): boolean {
    if (this.#allowed.size === 0) return false;
    const permit = permitOf(tool, args);
    this.#unused.delete(permit);
    return this.#allowed.has(permit);
  }

  #refuse(call: Call, code: "outcome_unknown" | "possible_repeat", message: string): void {
    this.#refused.push(call);
    call.fail(code, message);
  }

  /** A script that checks whether a write took effect must not get the answer from before it, hence `rereads`. */
  #optionsLine(calls: readonly Call[], rereads: boolean): string {
    const permits = calls.map(({ tool, args }) => permitOf(tool, args));
    const fresh = rereads || calls.some(({ status }) => status === "unknown") ? ["reads"] : undefined;
    const options = { resume: this.host.cellId, allow_repeat: [...new Set([...this.#unused, ...permits])], fresh };
    return `${this.host.dialect.optionsPrefix} ${JSON.stringify(options)}`;
  }
}

type Named = { name: string; identifier: string };

/** Names one call by its arguments, so that allowing it allows no other. */
function permitOf({ name, identifier }: Named, args: string): string {
  return `${identifier}#${hash("sha256", keyOf(name, args), "hex").slice(0, 8)}`;
}
