// Decides, for each call of a resumed script, whether it is answered from the record, sent, held or refused.
//
// A new write is held until the script can get no further on recorded results. Only then is it known which earlier writes
// the script no longer makes, and a new write to the same tool may be one of those with changed arguments.
import type { Resume } from "../../cells/journal.ts";
import type { RecordedCall } from "../../cells/recorded-calls.ts";
import type { Dialect } from "../../dialects/dialect.ts";
import { describeRepeat, describeUnknown, type ResumeFacts } from "../../dialects/resume.ts";
import { LIMITS } from "../../limits.ts";
import type { Call } from "../call.ts";
import { closest } from "./difference.ts";
import type { Ledger } from "./ledger.ts";

export interface GateHost {
  readonly cellId: string;
  readonly dialect: Dialect;
  /** How many calls and timers the script waits for, or nothing while it runs. */
  waitingFor(): number | undefined;
  send(call: Call): void;
  reuse(call: Call, earlier: RecordedCall): void;
}

export class Gate {
  readonly #held = new Map<string, Call[]>();
  readonly #refused: Call[] = [];
  #patience: NodeJS.Timeout | undefined;
  #isOverdue = false;

  constructor(
    readonly ledger: Ledger,
    private readonly resume: Resume,
    private readonly host: GateHost,
  ) {}

  get facts(): ResumeFacts {
    return { from: this.resume.from, refused: this.#refused, unmatched: this.ledger.allUnmatched() };
  }

  admit(call: Call): void {
    const { name } = call.tool;
    const match = this.ledger.match(name, call.args, this.#mayRepeat(name, call.tool.identifier));
    if (match.kind === "done") {
      this.host.reuse(call, match.earlier);
    } else if (match.kind === "unknown") {
      this.#refuse(call, "outcome_unknown", describeUnknown(call, this.#optionsLine(call)));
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
    this.ledger.match(tool, args, this.#mayRepeat(tool, identifier));
  }

  /** Called whenever the script waits. */
  release(): void {
    let suspects = 0;
    for (const [name, calls] of this.#held) {
      if (this.ledger.unmatched(name).size > 0 && !this.#mayRepeat(name, calls[0]?.tool.identifier)) {
        suspects += calls.length;
      } else {
        this.#held.delete(name);
        for (const call of calls) this.host.send(call);
      }
    }
    // A timer or a live call may yet lead the script to the unmatched writes. It may also wait on a held one, for ever.
    if (suspects > 0 && !this.#isOverdue && this.host.waitingFor() !== suspects) {
      this.#patience ??= setTimeout(() => this.#runOutOfPatience(), LIMITS.resumeHoldMs);
      return;
    }
    for (const call of this.close()) {
      const { earlier, difference } = closest(call.args, this.ledger.unmatched(call.tool.name));
      this.#refuse(call, "possible_repeat", describeRepeat(call, earlier, difference, this.#optionsLine(call)));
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

  #mayRepeat(name: string, identifier: string | undefined): boolean {
    return this.resume.allowRepeat.some((allowed) => allowed === name || allowed === identifier);
  }

  #refuse(call: Call, code: "outcome_unknown" | "possible_repeat", message: string): void {
    this.#refused.push(call);
    call.fail(code, message);
  }

  #optionsLine({ tool }: Call): string {
    const options = { resume: this.host.cellId, allow_repeat: [...this.resume.allowRepeat, tool.identifier] };
    return `${this.host.dialect.optionsPrefix} ${JSON.stringify(options)}`;
  }
}
