// The `wait` tool. Its cell runs in this process, or in another that shares the storage, or has ended there.
import { setTimeout as sleep } from "node:timers/promises";
import type { Observation } from "../cells/cell.ts";
import { recordedCalls } from "../cells/recorded-calls.ts";
import { exec, parseWait, type Wait } from "../dialects/exec.ts";
import { type CellFacts, renderFailure, renderObservation } from "../dialects/result.ts";
import { oneLine } from "../dialects/text.ts";
import { type CellRecord, isSameOwner } from "../storage/storage.ts";
import type { Context } from "./context.ts";
import { pastCall } from "./past-call.ts";
import { Run } from "./run.ts";
import type { CallResult } from "./types.ts";
import { watch } from "./watch.ts";

const POLL_MS = 100;
/** How long a termination waits for a cell that is being rebuilt to have its unread output again. */
const CATCH_UP_MS = 500;

export async function wait(context: Context, input: unknown, signal: AbortSignal | undefined): Promise<CallResult> {
  const request = parseWait(input, context.services.settings);
  // An aborted call must not consume output, and so cannot terminate.
  if (signal?.aborted) request.terminate = false;
  if (context.services.durable && !context.session.find(request.cellId)) return waitElsewhere(context, request, signal);
  return waitHere(context, request, signal);
}

async function waitHere({ session }: Context, request: Wait, signal: AbortSignal | undefined): Promise<CallResult> {
  const { cellId, terminate } = request;
  let run = session.find(cellId);
  if (terminate && run instanceof Run && run.rebuilding) {
    await Promise.race([run.rebuilding, sleep(CATCH_UP_MS, undefined, { ref: false })]);
    run = session.find(cellId);
  }
  if (!(run instanceof Run) || run.context.dialect !== exec) return failure(cellId, "not found");
  if (run.cell.isTerminating) return failure(cellId, "is already terminating");
  if (run.cell.isObserved && !terminate) return failure(cellId, "already has an active observer");
  return watch(run, { ...request, signal });
}

async function waitElsewhere(context: Context, request: Wait, signal: AbortSignal | undefined): Promise<CallResult> {
  const { services, session, owner } = context;
  const { cellId, windowMs, terminate } = request;
  const { cells } = services.storage;
  const startedAt = performance.now();
  const wallMs = (): number => performance.now() - startedAt;
  let isOver = false;
  const end = async (): Promise<void> => {
    isOver = true;
  };
  const key = Symbol(cellId);
  session.add(key, { stop: end, interrupt: end });
  try {
    for (;;) {
      await services.adopt();
      const leftMs = isOver ? 0 : Math.max(0, windowMs - wallMs());
      if (session.find(cellId)) return await waitHere(context, { ...request, windowMs: leftMs }, signal);
      const head = /^\w+$/.test(cellId) ? await cells.head(cellId) : undefined;
      if (!head?.durable || !isSameOwner(head.owner, owner)) return failure(cellId, "not found");
      if (head.collected) {
        const how = `It has ended (${head.status}). In a script, await loadOutput("${cellId}") gives its output.`;
        return failure(cellId, `not found\nNote: ${how}`);
      }
      const collects = (head.status !== "open" || terminate) && !signal?.aborted;
      if (collects || leftMs === 0 || signal?.aborted) {
        if (terminate) await cells.revoke(owner, cellId);
        const result = await render(context, (await cells.load(cellId)) as CellRecord, request, collects, wallMs());
        if (collects) await cells.revoke(owner, cellId);
        return result;
      }
      await sleep(Math.min(POLL_MS, leftMs));
    }
  } finally {
    session.remove(key);
  }
}

async function render(
  { services }: Context,
  { id, journal, read, unread, output }: CellRecord,
  { maxTokens }: Wait,
  hasEnded: boolean,
  wallMs: number,
): Promise<CallResult> {
  const calls = recordedCalls(id, journal)
    // What is open in another process is not known here.
    .filter(({ delivered }) => hasEnded || delivered)
    .map((call) => pastCall(call));
  const { script, resume } = journal.start;
  const facts: CellFacts = {
    ...{ id, calls, source: script.source, silent: read === 0 && output === "" && unread.outputs.length === 0 },
    pending: 0,
    resumed: resume && { from: resume.from, refused: [], unmatched: [] },
    remarks: hasEnded ? [] : ["Note: the cell runs in another process. Its output comes when it ends."],
    hint: () => undefined,
  };
  const observation: Observation = hasEnded
    ? { outputs: unread.outputs.slice(read - unread.from), outcome: journal.end?.outcome ?? { kind: "terminated" } }
    : { outputs: [], outcome: undefined };
  const view = {
    dialect: exec,
    maxTokens,
    wallMs,
    maxWindowMs: services.settings.maxWindowMs,
    save: services.files.save,
  };
  const { status, content } = await renderObservation(observation, facts, view);
  return { status, content, cellId: id, calls: calls.map((call) => call.record()) };
}

function failure(cellId: string, problem: string): CallResult {
  return { status: "failed", content: renderFailure(`exec cell ${oneLine(cellId, 80)} ${problem}`), calls: [] };
}
