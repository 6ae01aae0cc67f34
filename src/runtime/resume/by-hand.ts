// A resume that a person starts. No model waits for it, so it leaves the conversation's notes and options alone.
import { newCellId } from "../../cells/ids.ts";
import { codemode } from "../../dialects/codemode.ts";
import { exec } from "../../dialects/exec.ts";
import { isUnderWay } from "../../dialects/result.ts";
import { ToolcellError } from "../../errors.ts";
import type { CellRecord } from "../../storage/storage.ts";
import type { Context, Services } from "../context.ts";
import { Run } from "../run.ts";
import { watch } from "../watch.ts";

/**
 * Gives the new cell's id once it is stored, and lets it run on. Throws a Refusal for code that cannot be read, and
 * `busy` if the resume cannot start.
 */
export async function resumeByHand(services: Services, cell: CellRecord, code: string): Promise<string> {
  services.checkOpen();
  const { owner, project, journal } = cell;
  const dialect = cell.dialect === "exec" ? exec : codemode;
  const submission = dialect.parse({ code }, services.settings);
  const context: Context = {
    ...{ owner, project, dialect, audio: journal.start.script.audio, origin: "dashboard" },
    // After a restart nobody would collect it.
    services: Object.create(services, { durable: { value: false } }),
    session: services.sessions.of(owner),
    toolbox: (await services.scopes.toolboxFor(owner.user, project)).narrowed(journal.start.selection),
  };
  const run = new Run(context, newCellId(), submission.source);
  run.remarks.push(...(submission.remarks ?? []));
  const followed = follow(run, submission.maxTokens);
  context.session.emit(() => ({
    type: "cell_started",
    cellId: run.id,
    callId: undefined,
    dialect: dialect.name,
    code: run.source,
  }));
  const resume = { allowRepeat: [], fresh: [], ...submission.resume, from: cell.id };
  await run.start({ ...submission, resume }, undefined);
  if (run.recorder) return run.id;
  const error = (await followed).split("Script error:\nError: ").at(-1) as string;
  throw new ToolcellError("busy", error.charAt(0).toUpperCase() + error.slice(1));
}

/** Gives the last block of the last result. */
async function follow(run: Run, maxTokens: number): Promise<string> {
  for (;;) {
    const result = await watch(run, { windowMs: undefined, maxTokens, signal: undefined });
    run.recordResult(result);
    const last = result.content.at(-1);
    if (!isUnderWay(result)) return last?.type === "text" ? last.text : "";
  }
}
