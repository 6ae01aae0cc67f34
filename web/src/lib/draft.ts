import { useState } from "react";
import { useSession } from "./session.ts";

/** They outlast navigation also where the browser's storage is full or switched off. */
const drafts = new Map<string, unknown>();

/** State for what a person types, which each tab keeps across navigation and a reload. The key must not change. */
export function useDraft<Value = string>(name: string, first: NoInfer<Value>): [Value, (value: Value) => void] {
  const key = JSON.stringify(["toolcell.draft", useSession().user, name]);
  const [value, setValue] = useState(() => (read(key) ?? first) as Value);
  const set = (next: Value): void => {
    drafts.set(key, next);
    setValue(next);
    try {
      sessionStorage.removeItem(key);
      if (next !== first) sessionStorage.setItem(key, JSON.stringify(next));
    } catch {
      // It is still in memory.
    }
  };
  return [value, set];
}

function read(key: string): unknown {
  try {
    return drafts.get(key) ?? JSON.parse(sessionStorage.getItem(key) ?? "null");
  } catch {
    return undefined;
  }
}
