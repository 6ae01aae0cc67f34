import type { ReactNode } from "react";
import { Code } from "./code.tsx";
import "./content.css";

/** Media has its bytes, or the address at which the API serves them. */
export type Block =
  { type: "text"; text: string } | { type: "image" | "audio"; mimeType: string; data?: string; url?: string };

/** What a model has read of a result, exactly, block by block. */
export function Content({ blocks }: { blocks: readonly Block[] }): ReactNode {
  return (
    <div className="content">
      {joined(blocks).map((block, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: blocks never move
        <BlockView key={index} block={block} />
      ))}
    </div>
  );
}

function BlockView({ block }: { block: Block }): ReactNode {
  if (block.type === "text") return <Code code={block.text} language="text" label="Output" />;
  const source = block.url ?? `data:${block.mimeType};base64,${block.data}`;
  if (block.type === "image") return <img src={source} alt="Output of the script" />;
  // biome-ignore lint/a11y/useMediaCaption: a script's clip comes with no text
  return <audio src={source} controls aria-label="Output of the script" />;
}

function joined(blocks: readonly Block[]): Block[] {
  const result: Block[] = [];
  for (const block of blocks) {
    const last = result.at(-1);
    if (block.type !== "text" || last?.type !== "text") result.push({ ...block });
    else last.text += last.text.endsWith("\n") ? block.text : `\n${block.text}`;
  }
  return result;
}
