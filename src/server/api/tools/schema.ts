import { z } from "@hono/zod-openapi";

export const ToolDetail = z.object({ summary: z.string(), declaration: z.string() }).meta({ id: "ToolDetail" });
export type ToolDetail = z.infer<typeof ToolDetail>;
