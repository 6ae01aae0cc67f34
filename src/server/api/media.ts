import { z } from "@hono/zod-openapi";
import type { Context } from "hono";
import { ApiError, FAILS } from "./router.ts";

/** A tool names the type of its own media, and no other may be served as a part of this site. */
const PLAYABLE = /^(?:image\/(?:png|jpeg|gif|webp)|audio\/[\w.-]+)$/;

/** For the `responses` of a route that answers with `mediaOf`. */
export const MEDIA = {
  200: { description: "Its bytes.", content: { "*/*": { schema: z.string().meta({ format: "binary" }) } } },
  ...FAILS,
} as const;

type Block = { type: "text" } | { type: "image" | "audio"; mimeType: string; data?: string };

export function mediaOf(context: Context, block: Block | undefined): Response {
  if (block?.type === "text" || !block?.data) throw new ApiError(404, "There is no such image or clip.");
  const type = PLAYABLE.test(block.mimeType) ? block.mimeType : "application/octet-stream";
  return context.body(Buffer.from(block.data, "base64"), 200, { "Content-Type": type });
}
