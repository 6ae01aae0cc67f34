import { parseOrKeep } from "../json.ts";
import type { McpResult } from "./tool.ts";

/** What a script gets as `.data`. */
export function dataOf({ content, structuredContent }: McpResult): unknown {
  if (structuredContent !== undefined) return structuredContent;
  const text = content.flatMap((block) => (block?.type === "text" ? block.text : [])).join("\n");
  return parseOrKeep(text);
}
