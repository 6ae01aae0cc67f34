// All that enters a script, in order. With its start, this is enough to run the script again to the same effect.
import type { Input, Outcome, Request, Script, Tick } from "../sandbox/protocol.ts";
import type { Snapshot } from "./store.ts";

export interface CellStart {
  script: Script;
  /** The global `inputs`, as JSON. */
  inputs: string | undefined;
  store: Snapshot;
}

export type Entry =
  | { kind: "input"; input: Input }
  | Tick
  /** The answer to a question about the catalog, or that of a native whose data can change. */
  | { kind: "answer"; text: string | undefined }
  /** Not an input: a replay is checked against these. */
  | Request
  /** `forced`: ended from outside, after `outputs` outputs, so that a replay has to stop there too. */
  | { kind: "end"; outcome: Outcome; outputs: number; forced: boolean };

const ENTRY_CHARS = 48;

export class Journal {
  readonly entries: Entry[] = [];
  /** About the size of the journal as JSON. */
  chars: number;

  constructor(readonly start: CellStart) {
    this.chars = start.script.source.length + (start.inputs?.length ?? 0) + start.store.chars + ENTRY_CHARS;
  }

  add(entry: Entry): void {
    this.entries.push(entry);
    this.chars += ENTRY_CHARS + (textOf(entry)?.length ?? 0);
  }
}

function textOf(entry: Entry): string | undefined {
  if (entry.kind === "input") return entry.input.text;
  if (entry.kind === "answer") return entry.text;
  return "args" in entry ? entry.args : undefined;
}
