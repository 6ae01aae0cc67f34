// What all routes share: one way to declare them, from which the OpenAPI description is made, and one form of error.
import { OpenAPIHono, z } from "@hono/zod-openapi";
import type { Context } from "hono";
import { createMiddleware } from "hono/factory";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { Env } from "../door.ts";

export type { Env };
export type Router = OpenAPIHono<Env>;

export const Problem = z
  .object({
    error: z.object({
      message: z.string(),
      fields: z
        .record(z.string(), z.string())
        .optional()
        .describe("What is wrong with each field, by its dotted path."),
    }),
  })
  .meta({ id: "Problem" });

/** Its message is shown to the person. */
export class ApiError extends Error {
  constructor(
    readonly status: ContentfulStatusCode,
    message: string,
    readonly fields?: Record<string, string>,
  ) {
    super(message);
  }
}

export function badField(path: string, problem: string): ApiError {
  return new ApiError(400, `${path}: ${problem}`, { [path]: problem });
}

export function problem(context: Context, { status, message, fields }: ApiError): Response {
  return context.json({ error: { message, fields } }, status);
}

export function createRouter(): Router {
  return new OpenAPIHono<Env>({
    defaultHook(result) {
      if (result.success) return;
      const pairs = result.error.issues.map(({ path, message }) => [path.join("."), message] as const);
      const message = pairs
        .map(([path, text]) => (path ? `${path}: ${text}` : text))
        .slice(0, 5)
        .join("; ");
      throw new ApiError(400, message, Object.fromEntries(pairs));
    },
  });
}

/** For a route's `middleware`. It runs before the request is read. */
export const adminOnly = createMiddleware<Env>(async (context, next) => {
  if (context.get("viewer").role !== "admin") throw new ApiError(403, "Only an administrator can do this.");
  await next();
});

/** For a route's `request.body`. */
export function body<Schema extends z.ZodType>(schema: Schema) {
  return { required: true, content: { "application/json": { schema } } } as const;
}

/** For a route's `responses`. */
export function answers<Schema extends z.ZodType>(schema: Schema, description: string) {
  return { 200: { description, content: { "application/json": { schema } } }, ...FAILS } as const;
}

export const FAILS = {
  default: { description: "A refusal.", content: { "application/json": { schema: Problem } } },
} as const;

/** For the `responses` of a route that answers with `context.body(null, 204)`. */
export const DONE = { 204: { description: "Done." }, ...FAILS } as const;
