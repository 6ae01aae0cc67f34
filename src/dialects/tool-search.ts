import type { CatalogTool } from "../catalog/entry.ts";
import { LIMITS } from "../limits.ts";
import { Refusal, type ToolDeclaration } from "./dialect.ts";
import { readInteger } from "./input.ts";
import { count, oneLine, shown } from "./text.ts";

const DEFAULT_LIMIT = 8;

export const TOOL_SEARCH: ToolDeclaration = {
  name: "tool_search",
  description:
    "Finds tools that are not declared to you, and declares them from your next request on. A script needs no such step: it can find and call any of them.",
  inputSchema: {
    type: "object",
    properties: {
      query: { type: "string", description: "A few words on what the tool does." },
      limit: { type: "integer", description: `Default: ${DEFAULT_LIMIT}.` },
    },
    required: ["query"],
  },
};

export function isLoadable({ exposure }: CatalogTool): boolean {
  return exposure === "codemode" || exposure === "deferred";
}

/** The arguments that `tool_search` and `searchTools` share. */
export function readSearch(query: unknown, limit: unknown): { query: string; limit: number } {
  if (typeof query !== "string" || query.trim() === "") {
    throw new Refusal(`The query must be a few words, such as "create issue", not ${shown(query)}.`);
  }
  if (query.length > LIMITS.queryChars) {
    throw new Refusal(`The query has ${query.length} characters; the limit is ${LIMITS.queryChars}.`);
  }
  return { query, limit: readInteger(limit, "limit", [1, LIMITS.searchResults]) ?? DEFAULT_LIMIT };
}

export function describeLoaded(tools: readonly CatalogTool[]): string {
  if (tools.length === 0) return "No further tool matches. Tools that are already declared to you are not searched.";
  const lines = tools.map(({ wireName, description }) => `- ${wireName}: ${oneLine(firstLineOf(description), 160)}`);
  return `Loaded ${count(tools.length, "tool")}, which you can call from your next request on:\n${lines.join("\n")}`;
}

function firstLineOf(text: string): string {
  return text.trimStart().split("\n", 1)[0] ?? "";
}
