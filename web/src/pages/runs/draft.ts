import { useState } from "react";

const drafts = new Map<string, string | undefined>();

/** The corrected script of a run, while it is being edited. It outlasts a visit to another page. */
export function useDraft(id: string): [string | undefined, (code: string | undefined) => void] {
  const [draft, setDraft] = useState(drafts.get(id));
  return [
    draft,
    (code) => {
      drafts.set(id, code);
      setDraft(code);
    },
  ];
}
