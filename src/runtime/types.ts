import type { Source } from "../catalog/source.ts";
import type { Tool } from "../catalog/tool.ts";
import type { CallStatus } from "../dialects/calls.ts";
import type { Content, DialectName, ToolDeclaration } from "../dialects/dialect.ts";

export type { CallStatus, Content, DialectName, ToolDeclaration };

export interface PolicyRule {
  /** A canonical tool name. `*` stands for any run of characters. */
  tool: string;
  action: "allow" | "ask" | "deny";
}

export interface ApprovalRequest {
  /** The canonical name. */
  tool: string;
  args: unknown;
  callId: string;
  /** Absent for a direct call. */
  cellId: string | undefined;
  conversationId: string;
  user: string | undefined;
  project: string | undefined;
  /** Aborts when the answer no longer matters, because the script has ended. */
  signal: AbortSignal;
}

/** `true` allows this one call. A denial can carry the person's reason, which the script gets in its error. */
export type ApprovalAnswer = boolean | { approved: boolean; reason?: string };

/** Orders tools by how well they fit a query, best first, and returns their names. Tools left out do not match. */
export type Ranker = (
  query: string,
  tools: readonly { name: string; description: string; namespace: string | undefined }[],
) => readonly string[] | Promise<readonly string[]>;

export interface RuntimeOptions {
  tools?: readonly Tool[];
  sources?: readonly Source[];
  /** The first rule that matches a tool wins. */
  policy?: readonly PolicyRule[];
  /** Asks a person. Without it, a call that needs approval is denied. */
  approve?: (request: ApprovalRequest) => ApprovalAnswer | Promise<ApprovalAnswer>;
  /** Replaces the built-in search ranking, for example with embeddings. */
  rank?: Ranker;
  codemode?: {
    /** `only` keeps the tools that scripts can call out of the model's request. Default: `on`. */
    mode?: "on" | "only";
    /** Tokens of tool declarations inside the code tool's description. Default: 3000. */
    inlineBudget?: number;
  };
  exec?: {
    /** The default window of `exec`, from 10000 to 600000. Default: 10000. */
    yieldTimeMs?: number;
    /** The default budget of an observation, from 1000 to 50000. Default: 10000. */
    maxOutputTokens?: number;
  };
}

export interface ConversationOptions {
  /** An id that exists is reopened. */
  id?: string;
  user?: string;
  project?: string;
  /** Default: `codemode`. */
  dialect?: DialectName;
  /** Whether the model takes audio. Default: `false`. */
  audio?: boolean;
}

export interface CallOptions {
  signal?: AbortSignal;
  /** The provider's id of the model's tool call. */
  callId?: string;
}

export interface ToolCall {
  id: string;
  /** The canonical name. */
  tool: string;
  args: unknown;
  status: CallStatus;
  durationMs: number;
  /** The length of the result as JSON, once there is one. */
  resultChars?: number;
  error?: string;
}

export interface CallResult {
  status: "completed" | "failed" | "running" | "awaiting_approval" | "terminated";
  /** Exactly what the model reads. */
  content: Content[];
  cellId?: string;
  /** Every call of the cell so far, or the one direct call. For people: the model does not read it. */
  calls: ToolCall[];
}

export type ConversationEvent =
  | { type: "cell_started"; cellId: string; callId: string | undefined; dialect: DialectName; code: string }
  | { type: "cell_ended"; cellId: string; status: "completed" | "failed" | "terminated" }
  | { type: "call_started"; cellId: string | undefined; call: ToolCall }
  | { type: "call_ended"; cellId: string | undefined; call: ToolCall }
  | { type: "approval_requested"; cellId: string | undefined; call: ToolCall }
  | { type: "approval_answered"; cellId: string | undefined; call: ToolCall; approved: boolean }
  | { type: "note"; cellId: string; text: string };

export interface SourceStatus {
  name: string;
  status: "connecting" | "ready" | "failed";
  tools: number;
  error?: string;
}

export interface Conversation {
  readonly id: string;
  /** The tools to declare in the next model request. */
  tools(): Promise<ToolDeclaration[]>;
  /** Runs a tool call of the model. Whatever the model sent, it resolves with a result. */
  call(name: string, input?: unknown, options?: CallOptions): Promise<CallResult>;
  on(name: "event", listener: (event: ConversationEvent) => void): this;
  off(name: "event", listener: (event: ConversationEvent) => void): this;
  /** The person spoke: the current `exec` or `wait` returns, and its script runs on. */
  interrupt(): void;
  /** Ends every cell of the conversation. Their ids are not found afterwards. */
  stop(): Promise<void>;
  /** A new conversation whose store is this one's as it was when the call `after` returned, or as it is now. */
  fork(options?: { after?: string }): Promise<Conversation>;
}

export interface Runtime {
  conversation(options?: ConversationOptions): Promise<Conversation>;
  /** The state of each server, once every one has connected, failed or run out of time. */
  sources(): Promise<SourceStatus[]>;
  /** Ends every cell, worker thread and child process. */
  close(): Promise<void>;
}
