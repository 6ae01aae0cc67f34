import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { Client, SdkError, SdkErrorCode } from "@modelcontextprotocol/client";
import manifest from "../../../package.json" with { type: "json" };
import type { ToolGroup } from "../../catalog/source.ts";
import type { McpResult } from "../../catalog/tool.ts";
import { messageOf, OutcomeUnknownError } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import type { Link } from "./link.ts";
import type { Redactor } from "./redactor.ts";
import { callTool, type ListedTool, listTools } from "./requests.ts";

/** The pause between two listings, so that a server that announces changes without end costs the host little. */
const RELIST_PAUSE_MS = 100;

interface ServerView extends Pick<ToolGroup, "state" | "description" | "instructions"> {
  tools: readonly ListedTool[];
}

interface ConnectionOptions {
  name: string;
  link: Link;
  redactor: Redactor;
  /** Never called during the constructor, nor after `close`. */
  onChange(view: ServerView): void;
}

/**
 * One MCP session, over any link. It goes from connecting to ready to failed or closed, and never back.
 * A link holds nothing that keeps the host alive. The timer of each pending request does, so the host waits for a
 * server exactly while it expects an answer.
 */
export class Connection {
  readonly #options: ConnectionOptions;
  readonly #client = new Client({ name: manifest.name, version: manifest.version });
  #state: ToolGroup["state"] | { kind: "closed" } = { kind: "connecting" };
  #tools: readonly ListedTool[] = [];
  #listing: "idle" | "busy" | "stale" = "busy";

  constructor(options: ConnectionOptions) {
    this.#options = options;
    this.#client.onclose = () => {
      // While connecting, the request that fails knows more: the SDK also closes a link whose handshake went wrong.
      if (this.#state.kind === "ready") this.#fail("it closed the connection");
    };
    this.#client.setNotificationHandler("notifications/tools/list_changed", () => {
      if (this.#listing === "idle") void this.#relist();
      else this.#listing = "stale";
    });
    void this.#connect();
  }

  async call(tool: string, args: unknown, signal: AbortSignal): Promise<McpResult> {
    signal.throwIfAborted();
    if (this.#state.kind !== "ready") throw new Error(`The call was not sent. ${this.#absence()}`);
    try {
      return await callTool(this.#client, tool, args, signal);
    } catch (error) {
      const code = error instanceof SdkError ? error.code : undefined;
      if (signal.aborted) throw new OutcomeUnknownError("The call was cancelled after it was sent.");
      if (code === SdkErrorCode.ConnectionClosed) throw new OutcomeUnknownError(`No answer came. ${this.#absence()}`);
      if (code === SdkErrorCode.RequestTimeout) {
        throw new OutcomeUnknownError(
          `The MCP server "${this.#options.name}" sent neither an answer nor progress for ${LIMITS.callIdleMs / 1000} s.`,
        );
      }
      throw new Error(this.#describe(error));
    }
  }

  close(): Promise<void> {
    this.#state = { kind: "closed" };
    return this.#options.link.close();
  }

  async #connect(): Promise<void> {
    const deadline = AbortSignal.timeout(LIMITS.connectMs);
    let step = "initialize";
    try {
      await this.#client.connect(this.#options.link, { signal: deadline, timeout: 2 * LIMITS.connectMs });
      step = "tools/list";
      this.#listing = "busy";
      this.#tools = await listTools(this.#client, deadline);
    } catch (error) {
      return this.#fail(
        deadline.aborted
          ? `it did not complete ${step} within ${LIMITS.connectMs / 1000} s`
          : `${step} failed: ${this.#describe(error)}`,
      );
    }
    if (this.#state.kind !== "connecting") return;
    this.#enter({ kind: "ready" });
    this.#listed();
  }

  async #relist(): Promise<void> {
    this.#listing = "busy";
    const changed = await listTools(this.#client, AbortSignal.timeout(LIMITS.connectMs))
      // Publishing rebuilds the catalog and its search index, so a false alarm publishes nothing.
      .then((tools) => (isDeepStrictEqual(tools, this.#tools) ? undefined : tools))
      // After a listing that fails, the last good one stands.
      .catch(() => undefined);
    if (this.#state.kind !== "ready") return;
    if (changed) {
      this.#tools = changed;
      this.#enter(this.#state);
    }
    await sleep(RELIST_PAUSE_MS, undefined, { ref: false });
    this.#listed();
  }

  #listed(): void {
    if (this.#listing === "stale") void this.#relist();
    else this.#listing = "idle";
  }

  #fail(fallback: string): void {
    if (this.#state.kind === "failed" || this.#state.kind === "closed") return;
    const { link } = this.#options;
    // The tools stay listed, so that a script that calls one learns the reason, and not that there is no such tool.
    this.#enter({ kind: "failed", reason: [link.failure ?? fallback, link.diagnostics()].filter(Boolean).join("; ") });
    void link.close();
  }

  #enter(state: ToolGroup["state"]): void {
    this.#state = state;
    const info = this.#client.getServerVersion();
    this.#options.onChange({
      state,
      tools: this.#tools,
      description: info?.description ?? info?.title,
      instructions: this.#client.getInstructions(),
    });
  }

  #absence(): string {
    const server = `The MCP server "${this.#options.name}"`;
    return this.#state.kind === "failed" ? `${server} failed: ${this.#state.reason}` : `${server} was closed.`;
  }

  #describe(error: unknown): string {
    return this.#options.redactor.head(messageOf(error), LIMITS.errorChars / 2);
  }
}
