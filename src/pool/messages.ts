import type { MessagePort } from "node:worker_threads";
import type { Effect, Question, ScriptRules, Turn, TurnEnd } from "../sandbox/protocol.ts";
import type { Parked } from "../sandbox/sandbox.ts";

export interface WorkerData {
  commands: SharedArrayBuffer;
  reports: SharedArrayBuffer;
  port: MessagePort;
  /** 1 while the present turn should stop. */
  stop: Int32Array;
  /** 1 while the host is not polling. The worker that clears it posts a message to wake the host. */
  hostAsleep: Int32Array;
  spinMs: number;
  /** The engine, if a thread of this process has compiled it. */
  engine: WebAssembly.Module | undefined;
}

export type Command =
  | Turn
  | { kind: "prepare"; source: string; rules: ScriptRules }
  | { kind: "wake"; parked: Parked; turn: Turn }
  | { kind: "park" }
  | { kind: "drop" }
  | { kind: "reply"; text: string | undefined };

export type Report =
  | Effect
  | { kind: "booted"; imageHash: string; engine: WebAssembly.Module }
  | { kind: "question"; question: Question }
  | { kind: "parked"; parked: Parked }
  | { kind: "turnEnd"; end: TurnEnd; oversized: boolean };
