import { randomUUID } from "node:crypto";
import type { Catalog } from "../catalog/catalog.ts";
import { isObject } from "../catalog/schema/json-schema.ts";
import { codemode } from "../dialects/codemode.ts";
import { Refusal } from "../dialects/dialect.ts";
import { exec, parseWait } from "../dialects/exec.ts";
import { renderFailure } from "../dialects/result.ts";
import { oneLine, shown, textBlock } from "../dialects/text.ts";
import { describeLoaded, isLoadable, readSearch } from "../dialects/tool-search.ts";
import { ToolcellError } from "../errors.ts";
import type { Context, Services } from "./context.ts";
import { callDirect } from "./direct.ts";
import { search } from "./discovery.ts";
import { checkCallOptions, checkConversationOptions, checkForkOptions } from "./options.ts";
import { Run } from "./run.ts";
import type {
  CallOptions,
  CallResult,
  Conversation,
  ConversationEvent,
  ConversationOptions,
  ToolDeclaration,
} from "./types.ts";

export function openConversation(services: Services, options: ConversationOptions): Conversation {
  services.checkOpen();
  checkConversationOptions(options);
  const { id = randomUUID(), user, project, dialect, audio = false } = options;
  const owner = { conversation: id, user };
  const session = services.sessions.of(owner);
  return new Handle({ services, session, owner, project, audio, dialect: dialect === "exec" ? exec : codemode });
}

/** The last request's tools for each dialect, as JSON, so that each caller gets a copy of its own. */
const declared = new WeakMap<Catalog, Map<string, { activated: string; json: string }>>();

class Handle implements Conversation {
  readonly id: string;
  readonly #context: Context;

  constructor(context: Context) {
    this.id = context.owner.conversation;
    this.#context = context;
  }

  async tools(): Promise<ToolDeclaration[]> {
    const { services, owner, dialect } = this.#context;
    services.checkOpen();
    const catalog = await services.toolbox.settled();
    const names = await services.storage.activated(owner);
    const activated = JSON.stringify(names);
    const known = declared.get(catalog) ?? new Map();
    if (known.get(dialect.name)?.activated !== activated) {
      const json = JSON.stringify(dialect.declare(catalog, services.settings, names));
      declared.set(catalog, known.set(dialect.name, { activated, json }));
    }
    return JSON.parse(known.get(dialect.name).json);
  }

  async call(name: string, input?: unknown, options?: CallOptions): Promise<CallResult> {
    const { services } = this.#context;
    services.checkOpen();
    if (options !== undefined) checkCallOptions(options);
    let result: CallResult;
    try {
      result = await this.#route(String(name), input, options ?? {});
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      result = { status: "failed", content: [textBlock(error.message)], calls: [] };
    }
    // Half of a surrogate pair makes a provider refuse every later request.
    for (const block of result.content) if (block.type === "text") block.text = block.text.toWellFormed();
    if (options?.callId !== undefined) await services.storage.checkpoint(this.id, options.callId);
    return result;
  }

  on(name: "event", listener: (event: ConversationEvent) => void): this {
    if (name !== "event" || typeof listener !== "function") {
      throw new ToolcellError("invalid_option", 'on() takes "event" and a function.');
    }
    this.#context.session.listeners.add(listener);
    return this;
  }

  off(_name: "event", listener: (event: ConversationEvent) => void): this {
    this.#context.session.listeners.delete(listener);
    return this;
  }

  interrupt(): void {
    this.#context.session.interrupt();
  }

  stop(): Promise<void> {
    return this.#context.session.stop();
  }

  async fork(options: { after?: string } = {}): Promise<Conversation> {
    const { services, owner, project, dialect, audio } = this.#context;
    services.checkOpen();
    checkForkOptions(options);
    const id = randomUUID();
    if (!(await services.storage.fork(this.id, id, options.after))) {
      throw new ToolcellError(
        "unknown_call",
        `No call with the callId ${shown(options.after)} is kept for this conversation.`,
      );
    }
    return openConversation(services, { id, user: owner.user, project, dialect: dialect.name, audio });
  }

  #route(name: string, input: unknown, options: CallOptions): Promise<CallResult> {
    const { dialect } = this.#context;
    const isOwn = dialect.ownTools.includes(name);
    if (isOwn && name === "wait") return this.#wait(input, options);
    if (options.signal?.aborted) throw new Refusal("The call was cancelled before it started.");
    if (!isOwn) return callDirect(this.#context, name, input, options);
    return name === dialect.name ? this.#run(input, options) : this.#toolSearch(input);
  }

  #run(input: unknown, { signal, callId }: CallOptions): Promise<CallResult> {
    const { services, session, dialect } = this.#context;
    const submission = dialect.parse(input, services.settings);
    const run = new Run(this.#context, submission);
    session.add(run.id, run);
    const result = run.watch({ windowMs: submission.windowMs, maxTokens: submission.maxTokens, signal });
    session.emit(() => ({ type: "cell_started", cellId: run.id, callId, dialect: dialect.name, code: run.source }));
    void run.start(submission.inputs);
    return result;
  }

  async #wait(input: unknown, { signal }: CallOptions): Promise<CallResult> {
    const { cellId, ...watch } = parseWait(input, this.#context.services.settings);
    const run = this.#context.session.find(cellId);
    let problem = "not found";
    if (run instanceof Run && run.context.dialect === exec) {
      const { isTerminating, isObserved } = run.cell;
      // An aborted call must not consume output, and so cannot terminate.
      const terminate = watch.terminate && !signal?.aborted;
      if (!isTerminating && (terminate || !isObserved)) return run.watch({ ...watch, terminate, signal });
      problem = isTerminating ? "is already terminating" : "already has an active observer";
    }
    return { status: "failed", content: renderFailure(`exec cell ${oneLine(cellId, 80)} ${problem}`), calls: [] };
  }

  async #toolSearch(input: unknown): Promise<CallResult> {
    const { services, owner } = this.#context;
    if (services.settings.mode === "only") {
      throw new Refusal("Tools are called from scripts only. In codemode, find them with await searchTools(query).");
    }
    const request = isObject(input) ? readSearch(input.query, input.limit) : readSearch(input, undefined);
    const catalog = await services.toolbox.settled();
    const active = new Set(await services.storage.activated(owner));
    const hits = await search(catalog, services.rank, request, (tool) => isLoadable(tool) && !active.has(tool.name));
    await services.storage.activate(
      owner,
      hits.map(({ name }) => name),
    );
    return { status: "completed", content: [textBlock(describeLoaded(hits))], calls: [] };
  }
}
