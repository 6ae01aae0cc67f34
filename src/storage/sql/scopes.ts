// What a change reads and writes. A database that lets transactions write side by side keeps apart those whose scopes meet.
import { encode } from "./database.ts";

export interface Scope {
  /** Mostly a conversation: by its key, or as that of a stored cell or approval. Changes of one whole keep their order. */
  whole: string | { cell: string } | { approval: string };
  /** Without them it has the whole to itself. Changes that name different parts do not meet. An approval adds its cell. */
  parts?: readonly string[];
  /** It reaches into the conversation's ancestors or branches. */
  lineage?: boolean;
  /** It is left undone, with no result, if its scope is busy. */
  yields?: boolean;
}

/** The part that has a conversation's version, stored values and loaded tools. */
export const VALUES = "values";

export function ofConversation(conversation: string, parts?: readonly string[]): Scope {
  return { whole: encode(conversation), parts };
}

export function ofCell(id: string): Scope {
  return { whole: { cell: id }, parts: [id] };
}

/** Of what belongs to no conversation. */
export function ofOwn(kind: string, ...names: (string | undefined)[]): Scope {
  return { whole: encode([kind, ...names]) };
}
