import { DIALECTS } from "../../dialects/by-name.ts";
import { isUnderWay } from "../../dialects/result.ts";
import { ToolcellError } from "../../errors.ts";
import type { CellRecord } from "../../storage/storage.ts";
import type { Context, Services } from "../context.ts";
import { type LiveCell, launch } from "../live-cell.ts";
import type { CallResult } from "../types.ts";

/**
 * Gives the new cell's id once it is stored, and lets it run on. Throws a Refusal for code that cannot be read, and
 * `busy` if the resume cannot start.
 */
export async function resumeByHand(services: Services, cell: CellRecord, code: string): Promise<string> {
  services.checkOpen();
  const { owner, project, journal } = cell;
  const dialect = DIALECTS[cell.dialect];
  const submission = dialect.parse({ code }, services.settings);
  const context: Context = {
    ...{ owner, project, dialect, audio: journal.start.script.audio, origin: "dashboard" },
    // After a restart nobody would collect it.
    services: Object.create(services, { durable: { value: false } }),
    session: services.sessions.of(owner),
    toolbox: (await services.scopes.toolboxFor(owner.user, project)).narrowed(journal.start.selection),
  };
  const resume = { allowRepeat: [], fresh: [], ...submission.resume, from: cell.id };
  const launched = launch(context, { ...submission, resume, windowMs: undefined }, {});
  const followed = follow(launched.cell, launched.result, submission.maxTokens);
  if (await launched.started) return launched.cell.id;
  const error = (await followed).split("Script error:\nError: ").at(-1) as string;
  throw new ToolcellError("busy", error.charAt(0).toUpperCase() + error.slice(1));
}

/** Gives the last block of the last result. */
async function follow(cell: LiveCell, first: Promise<CallResult>, maxTokens: number): Promise<string> {
  for (let next = first; ; next = cell.watch({ windowMs: undefined, maxTokens, signal: undefined })) {
    const result = await next;
    cell.recordResult(result);
    const last = result.content.at(-1);
    if (!isUnderWay(result)) return last?.type === "text" ? last.text : "";
  }
}
