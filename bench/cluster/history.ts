// All that the driver has seen of a run. Times are by one clock, since every process is on this machine.
import type { Entry } from "./ledger.ts";
import type { Reply } from "./rig.ts";
import type { Job } from "./workload.ts";

/** `cut` is a request that got no result. */
export interface Heard extends Omit<Reply, "status" | "cellId"> {
  status: Reply["status"] | "cut";
  from: number;
  to: number;
}

/** One `exec`. A job takes another if the model finds that nothing has started. */
export interface Attempt {
  /** The keys of its writes start with this. */
  name: string;
  job: Job;
  heard: Heard[];
  cellId?: string | undefined;
  /** How the model has learnt that it ended, and when. `refused`: nothing has run. */
  told?: { status: "completed" | "failed" | "terminated" | "refused"; at: number };
  askedToTerminate?: boolean;
  /** As the database has it in the end. */
  kept?: { status: string; output: string; calls: { key: string; status: string }[] };
}

export interface Answer {
  key: string;
  approved: boolean;
  /** When the person asked for the list that had it. */
  listedAt: number;
  sentAt: number;
  acknowledgedAt?: number;
}

export type FaultKind = "kill a worker" | "pause a worker" | "kill a front end" | "stop PostgreSQL" | "stop Temporal";

export interface Fault {
  kind: FaultKind;
  /** The name of a worker or a front end. */
  victim?: string;
  from: number;
  to: number;
  /** What new work got while a server was down. */
  probe?: Heard;
}

export interface History {
  attempts: Attempt[];
  entries: Entry[];
  answers: Answer[];
  faults: Fault[];
  incidents: string[];
}
