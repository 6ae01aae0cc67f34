import { z } from "@hono/zod-openapi";

const Dialect = z.enum(["codemode", "exec"]);

export const Names = z
  .object({
    tools: z.array(z.string()).describe("The members of `tools`."),
    globals: z.array(
      z.object({ name: z.string(), description: z.string(), declaration: z.string(), dialects: z.array(Dialect) }),
    ),
  })
  .meta({ id: "ScriptNames" });
export type Names = z.infer<typeof Names>;
