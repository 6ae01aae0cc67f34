// What the harness and the process under test say to each other, as lines of JSON.
import type { CallResult, PendingApproval } from "toolcell";

export interface HostOptions {
  database: string;
  effects: string;
  seed: string;
  life: number;
}

export type Request =
  | { kind: "call"; conversation: string; dialect: "exec" | "codemode"; name: string; input: unknown; callId: string }
  | { kind: "pending" }
  | { kind: "answer"; approval: string; approved: boolean };

export interface Replies {
  call: CallResult;
  pending: PendingApproval[];
  answer: boolean;
}

export type Message =
  /** The modules are loaded, and the database is next. */
  | { kind: "opening" }
  | { kind: "ready" }
  | { kind: "cell_started"; callId: string; cellId: string }
  | { kind: "reply"; id: number; reply: Replies[keyof Replies] };
