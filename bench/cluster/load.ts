// Clients that run scripts through the gateway, and what the processes spend meanwhile. It reads Linux's /proc.
import { readFileSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import type { Member, Rig, Speaker } from "./rig.ts";

const TICKS_PER_SECOND = 100;

/** Runs a script to its end, which must be a good one. */
export async function complete(rig: Rig, front: Member, speaker: Speaker, code: string): Promise<void> {
  let reply = await rig.call(front, speaker, "exec", { code });
  while (reply.status === "running") reply = await rig.call(front, speaker, "wait", { cell_id: reply.cellId });
  if (reply.status !== "completed") throw new Error(reply.text);
}

/** Each client does its work again and again. Gives what stops them, once the work under way has ended. */
export function keepBusy(clients: number, work: (client: number) => Promise<unknown>): () => Promise<unknown> {
  let isOver = false;
  const loops = Array.from({ length: clients }, async (_, client) => {
    while (!isOver) await work(client);
  });
  return () => {
    isOver = true;
    return Promise.all(loops);
  };
}

/** With its children, living and dead, or without. */
function cpuSeconds(pid: number | string | undefined, withChildren = false): number {
  const read = (file: string): string => {
    try {
      return readFileSync(`/proc/${pid}/${file}`, "utf8");
    } catch {
      // It has just ended, and its parent has its time.
      return "";
    }
  };
  const fields = read("stat").split(") ")[1]?.split(" ") ?? [];
  const own = fields.slice(11, withChildren ? 15 : 13).reduce((sum, ticks) => sum + Number(ticks), 0);
  const children = withChildren ? (read(`task/${pid}/children`).match(/\d+/g) ?? []) : [];
  return children.reduce((sum, child) => sum + cpuSeconds(child), own / TICKS_PER_SECOND);
}

export const SPENDERS = ["Front end", "Workers", "Temporal", "PostgreSQL", "Clients and ledger"];

/** Gives what tells the seconds since, the CPU seconds of each of `SPENDERS`, and the share of the machine that was idle. */
export function watchCpu(rig: Rig): () => { seconds: number; spent: number[]; idle: number } {
  const postmaster = readFileSync(join(rig.postgres.folder, "postmaster.pid"), "utf8").split("\n")[0];
  const ofKind = (kind: string): number =>
    rig.members.reduce((sum, { name, child }) => sum + (name.startsWith(kind) ? cpuSeconds(child.pid) : 0), 0);
  const sample = () => ({
    at: performance.now(),
    spent: [
      ...[ofKind("front"), ofKind("worker")],
      ...[cpuSeconds(rig.temporal.pid()), cpuSeconds(postmaster, true), cpuSeconds(process.pid)],
    ],
    idleMs: cpus().reduce((sum, { times }) => sum + times.idle, 0) / cpus().length,
  });
  const before = sample();
  return () => {
    const { at, spent, idleMs } = sample();
    return {
      seconds: (at - before.at) / 1000,
      spent: spent.map((total, index) => total - (before.spent[index] as number)),
      idle: (idleMs - before.idleMs) / (at - before.at),
    };
  };
}
