import { shown } from "../../dialects/text.ts";
import type { Clock } from "../../sandbox/protocol.ts";
import { type CellRecord, isSameOwner } from "../../storage/storage.ts";
import type { Context } from "../context.ts";
import { Ledger } from "./ledger.ts";

/** The cell to resume. To anyone but its owner it does not exist. */
export async function findResumable({ services, owner, project, session }: Context, id: string): Promise<CellRecord> {
  await Promise.allSettled([services.adopt(), ...[...services.unsaved].map((recorder) => recorder.save(true))]);
  const cell = await services.storage.cells.load(id);
  if (cell && isSameOwner(cell.owner, owner) && !(cell.status === "open" && session.find(id))) {
    if (cell.project === project) return cell;
    throw new Error(`Cell ${id} ran in another project, so its results do not hold in this one.`);
  }
  if (session.find(id)) throw new Error(`Cell ${id} is still running. Wait for it, or terminate it.`);
  throw notFound(id);
}

/** Recorded readings count from when the chain's clock last started, which may be after the cell that a resume names. */
export async function clockStartOf({ services }: Context, failed: CellRecord): Promise<number> {
  const cells = await services.storage.cells.chain(failed.chain);
  const restarted = cells.findLast(({ journal }) => journal.start.resume?.fresh.includes("clock"));
  return (restarted ?? failed).journal.start.script.startedAt;
}

/** Read only once `cell` has been saved as the chain's one open cell, so that no other can add to the record. */
export async function loadChain(
  { services }: Context,
  cell: CellRecord,
): Promise<{ ledger: Ledger; clock: Clock | undefined }> {
  const earlier = (await services.storage.cells.chain(cell.chain)).filter(({ id }) => id !== cell.id);
  const [first] = earlier;
  if (first?.id !== cell.chain) throw notFound(cell.chain);
  const since = (part: "reads" | "clock"): number =>
    Math.max(
      0,
      [...earlier, cell].findLastIndex(({ journal }) => journal.start.resume?.fresh.includes(part)),
    );
  // Each cell has shown its forerunners' readings for as long as they lasted, so the longest run of them holds all.
  const [longest] = earlier
    .slice(since("clock"))
    .sort((a, b) => b.journal.progress.readings - a.journal.progress.readings);
  return { ledger: new Ledger(earlier, since("reads")), clock: longest?.journal.clock };
}

function notFound(id: string): Error {
  return new Error(
    `Cell ${shown(id)} was not found in this conversation, or is no longer kept. Check which of its writes took effect before you run it again.`,
  );
}
