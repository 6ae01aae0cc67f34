import { clip, shortJson } from "../catalog/schema/json-schema.ts";
import type { Output } from "../sandbox/protocol.ts";
import type { Content } from "./dialect.ts";

/** A value that a model sent, for a message about it. */
export function shown(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(clip(value, 80));
  if (value === undefined) return "nothing";
  return shortJson(value, 80) ?? (Array.isArray(value) ? "an array" : `this ${typeof value}`);
}

export function oneLine(text: string, maxChars: number): string {
  return clip(
    text
      .slice(0, 2 * maxChars)
      .replace(/\s+/g, " ")
      .trim(),
    maxChars,
  );
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

/** At most `max` of the items, and the number of the rest. */
export function listOf(items: readonly string[], max: number): string {
  const rest = items.length > max ? ` and ${items.length - max} more` : "";
  return items.slice(0, max).join(", ") + rest;
}

export function textBlock(text: string): Content {
  return { type: "text", text };
}

/** Neighbouring texts become one block, a line each, since providers join blocks in different ways. */
export function toContent(outputs: readonly Output[]): Content[] {
  const content: Content[] = [];
  for (const output of outputs) {
    const last = content.at(-1);
    if ("data" in output) content.push({ type: output.kind, data: output.data, mimeType: output.mimeType });
    else if (last?.type === "text") last.text += `\n${output.text}`;
    else content.push(textBlock(output.text));
  }
  // Providers refuse an empty block.
  return content.filter((block) => block.type !== "text" || block.text !== "");
}
