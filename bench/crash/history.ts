// All that a run leaves for the oracles: what the model was told, what the tools did, and what the database holds.
import type { CallResult, ToolCall } from "toolcell";
import type { LoggedEffect } from "./effects.ts";
import type { Job } from "./workload.ts";

/** A result that has reached the model, which is what "acknowledged" means here. */
export interface Heard {
  status: CallResult["status"];
  text: string;
  calls: Pick<ToolCall, "args" | "status" | "reused">[];
}

/** One cell, or one try of a direct call. */
export interface Attempt {
  /** The end of the effects file when it began. */
  from: number;
  isFixed: boolean;
  cellId?: string | undefined;
  /** `cut`: the process was killed before the result came. */
  results: (Heard | "cut")[];
  askedToTerminate?: boolean;
  /** The end that the model was told of. `unstored`: it was told that there is no such cell, or none to resume. */
  told?: "completed" | "failed" | "terminated" | "unstored";
  /** What a new process finds after the run. */
  kept?: { status: string | undefined; output: string | undefined };
}

export interface JobHistory {
  job: Job;
  conversation: string;
  attempts: Attempt[];
  /** What a new process loads from the job's key after the run. */
  stored?: number | undefined;
}

export interface Answer {
  approval: string;
  key: string;
  approved: boolean;
  /** The end of the effects file when it was given. */
  at: number;
  acknowledged: boolean;
}

export interface History {
  /** Those of one conversation ran one after the other, in this order. */
  jobs: JobHistory[];
  answers: Answer[];
  effects: LoggedEffect[];
  /** SQLite's verdict on the files as each kill left them. */
  integrity: string[];
  /** A process that ended by itself or wrote to stderr, and work that never ended. */
  incidents: string[];
}
