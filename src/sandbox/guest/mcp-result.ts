import { $Error, defineLazy, parse } from "./intrinsics.ts";

interface McpResult {
  content?: { type?: string; text?: string }[];
  structuredContent?: unknown;
  isError?: boolean;
}

/** Adds `.text` and `.data`. They are not enumerable, so the result prints and stores as the server sent it. */
export function withMcpAccessors(result: McpResult): McpResult {
  const text = (): string => {
    const { content = [] } = result;
    let joined: string | undefined;
    for (let i = 0; i < content.length; i++) {
      const block = content[i];
      if (block?.type === "text") joined = joined === undefined ? block.text : `${joined}\n${block.text}`;
    }
    if (result.isError) throw new $Error(joined || "the tool reported an error, with no message");
    return joined ?? "";
  };
  defineLazy(result, "text", text);
  defineLazy(result, "data", () => {
    if (result.structuredContent !== undefined && !result.isError) return result.structuredContent;
    const raw = text();
    try {
      return parse(raw);
    } catch {
      return raw;
    }
  });
  return result;
}
