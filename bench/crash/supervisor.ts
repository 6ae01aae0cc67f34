// Starts and kills the process under test, and carries requests to whichever one is alive.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";
import type { HostOptions, Message, Replies, Request } from "./protocol.ts";

export interface Life {
  number: number;
  spawnedAt: number;
  /** Each of these also resolves if the process ends first. */
  opening: Promise<unknown>;
  ready: Promise<unknown>;
  /** Resolves once all that the process wrote has been read. Tells whether it had got ready. */
  kill(): Promise<boolean>;
}

export class Supervisor {
  /** By the id of the model's call. A host that wants to find a cell again after a crash keeps this. */
  readonly cellIds = new Map<string, string>();
  life: Life | undefined;
  readonly #waiting = new Map<number, (reply: unknown) => void>();
  readonly #events = new EventEmitter().setMaxListeners(0);
  #serving: ChildProcessWithoutNullStreams | undefined;
  #requests = 0;

  constructor(
    private readonly hostFile: string,
    private readonly options: Omit<HostOptions, "life">,
    private readonly incidents: string[],
  ) {}

  start(): Life {
    const number = (this.life?.number ?? 0) + 1;
    const spawnedAt = performance.now();
    const child = spawn(process.execPath, [this.hostFile, JSON.stringify({ ...this.options, life: number })]);
    const phases = new EventEmitter();
    let stderr = "";
    let wasReady = false;
    child.stderr.on("data", (chunk) => {
      stderr += chunk;
    });
    // A request can meet a pipe whose reader has just been killed.
    child.stdin.on("error", () => {});
    createInterface({ input: child.stdout }).on("line", (line) => {
      // A kill can cut a long line short, and then the model has not had it.
      const message = parse(line);
      if (message?.kind === "reply") this.#settle(message.id, message.reply);
      else if (message?.kind === "cell_started") this.cellIds.set(message.callId, message.cellId);
      else if (message) phases.emit(message.kind);
    });
    phases.once("ready", () => {
      wasReady = true;
      if (child.killed) return;
      this.#serving = child;
      this.#events.emit("serving");
    });
    const closed = once(child, "close").then(([code, signal]) => {
      this.#serving = undefined;
      if (!child.killed || signal !== "SIGKILL") this.incidents.push(`process ${number} ended with ${signal ?? code}`);
      if (stderr) this.incidents.push(`process ${number} wrote: ${stderr}`);
      for (const id of this.#waiting.keys()) this.#settle(id, undefined);
      return wasReady;
    });
    const [opening, ready] = ["opening", "ready"].map((phase) => Promise.race([once(phases, phase), closed]));
    const kill = (): Promise<boolean> => {
      this.#serving = undefined;
      child.kill("SIGKILL");
      return closed;
    };
    this.life = { number, spawnedAt, opening, ready, kill } as Life;
    return this.life;
  }

  /** Waits for a process that is ready. Gives nothing if that process dies before it has replied. */
  async ask<R extends Request>(request: R): Promise<Replies[R["kind"]] | undefined> {
    while (!this.#serving) await once(this.#events, "serving");
    const id = this.#requests++;
    this.#serving.stdin.write(`${JSON.stringify({ id, request })}\n`);
    const reply = await new Promise((resolve) => this.#waiting.set(id, resolve));
    if (reply && request.kind === "call") this.#events.emit("result");
    return reply as Replies[R["kind"]] | undefined;
  }

  /** Resolves once that many more of the model's calls have had their result. */
  async results(count: number): Promise<void> {
    for (let left = count; left > 0; left--) await once(this.#events, "result");
  }

  #settle(id: number, reply: unknown): void {
    this.#waiting.get(id)?.(reply);
    this.#waiting.delete(id);
  }
}

function parse(line: string): Message | undefined {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}
