// What a person has typed into the playground. Each tab keeps its own draft, and drops it when another user comes.
import { useState } from "react";
import type { DialectName } from "../../../../src/dialects/dialect.ts";

const KEY = "toolcell.playground";

export interface Script {
  code: string;
  dialect: DialectName;
  /** JSON, as it was typed. */
  inputs: string;
}

export interface Draft extends Script {
  /** False for an example as it came. */
  isOwn?: boolean;
  /** The person's own script, after an example has taken its place. */
  setAside?: Script | undefined;
  lastRun?: { id: string; code: string } | undefined;
}

/** It outlasts navigation also where the browser's storage is full or switched off. */
let kept: { user: string; draft: Draft } | undefined;

export function useDraft(user: string, first: Script): [Draft, (change: (draft: Draft) => Draft) => void] {
  const [draft, setDraft] = useState<Draft>(() => readDraft(user) ?? first);
  // The answer to a run may come after the page has been left, when React would drop the change.
  return [draft, (change) => setDraft(writeDraft(user, change(readDraft(user) ?? draft)))];
}

/** The playground opens with this script next. */
export function offerScript(user: string, script: Script): void {
  writeDraft(user, replaced(readDraft(user), script));
}

export function replaced(draft: Draft | undefined, script: Script): Draft {
  if (!draft?.isOwn || draft.code.trim() === "") return { ...script, setAside: draft?.setAside };
  return { ...script, setAside: { code: draft.code, dialect: draft.dialect, inputs: draft.inputs } };
}

function readDraft(user: string): Draft | undefined {
  try {
    kept ??= JSON.parse(sessionStorage.getItem(KEY) ?? "null");
    if (kept?.user !== user) sessionStorage.removeItem(KEY);
  } catch {
    // Then there is none.
  }
  return kept?.user === user ? kept.draft : undefined;
}

function writeDraft(user: string, draft: Draft): Draft {
  kept = { user, draft };
  try {
    sessionStorage.setItem(KEY, JSON.stringify(kept));
  } catch {
    // It is still in memory.
  }
  return draft;
}
