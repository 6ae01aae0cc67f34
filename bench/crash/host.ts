// The process that is killed: a durable runtime, with tools that log what they do, serving requests from its stdin.
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { type Conversation, createRuntime, type Tool } from "toolcell";
import { sqlite } from "toolcell/sqlite";
import { Random } from "../lib/random.ts";
import { type Effect, logEffect } from "./effects.ts";
import type { HostOptions, Message, Replies, Request } from "./protocol.ts";

const TOOL_MS = 12;
/** A real host takes a moment to pass a result on. A kill in that moment loses a result that the runtime has given. */
const HAND_OVER_MS = 6;

const { database, effects, seed, life }: HostOptions = JSON.parse(process.argv[2] as string);
const random = new Random(`${seed} host ${life}`);
const conversations = new Map<string, Promise<Conversation>>();

function send(message: Message): void {
  process.stdout.write(`${JSON.stringify(message)}\n`);
}

async function dawdle(boundMs: number): Promise<void> {
  if (!random.oneIn(3)) await sleep(random.below(boundMs));
}

/** It is not idempotent, and ignores its signal, as a request that has left the machine does. */
function writer(name: string, succeeds: boolean): Tool {
  return {
    name,
    async execute({ key }: { key: string }): Promise<string> {
      const receipt = randomUUID();
      const log = (kind: Effect["kind"]): void => logEffect(effects, { kind, key, life, receipt });
      log("sent");
      await dawdle(TOOL_MS);
      if (succeeds) log("applied");
      await dawdle(TOOL_MS);
      log("ended");
      if (!succeeds) throw new Error("out of order");
      return receipt;
    },
  };
}

send({ kind: "opening" });
const runtime = await createRuntime({
  storage: await sqlite(database),
  durable: true,
  approve: "queue",
  policy: [{ tool: "guarded", action: "ask" }],
  tools: [
    writer("write", true),
    writer("guarded", true),
    writer("broken", false),
    // No two answers are alike, so a rebuilt script that reads anew prints something else than it did.
    { name: "read", readOnly: true, execute: () => dawdle(TOOL_MS).then(() => randomUUID()) },
  ],
});
send({ kind: "ready" });

async function open(id: string, dialect: "exec" | "codemode"): Promise<Conversation> {
  const conversation = await runtime.conversation({ id, dialect });
  return conversation.on("event", (event) => {
    if (event.type !== "cell_started" || event.dialect !== dialect) return;
    send({ kind: "cell_started", callId: event.callId as string, cellId: event.cellId });
  });
}

async function serve(request: Request): Promise<Replies[keyof Replies]> {
  if (request.kind === "pending") return runtime.approvals.pending();
  if (request.kind === "answer") return runtime.approvals.answer(request.approval, request.approved);
  const { conversation, dialect, name, input, callId } = request;
  const key = `${conversation} ${dialect}`;
  const opened = conversations.get(key) ?? open(conversation, dialect);
  conversations.set(key, opened);
  const result = await (await opened).call(name, input, { callId });
  await dawdle(HAND_OVER_MS);
  return result;
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, request }: { id: number; request: Request } = JSON.parse(line);
  void serve(request).then((reply) => send({ kind: "reply", id, reply }));
}
// The harness is gone.
process.exit(1);
