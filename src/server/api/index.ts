import { HTTPException } from "hono/http-exception";
import manifest from "../../../package.json" with { type: "json" };
import { type ErrorCode, ToolcellError } from "../../errors.ts";
import type { Site } from "../site.ts";
import { approvalRoutes } from "./approvals/routes.ts";
import { eventRoutes } from "./events.ts";
import { ApiError, createRouter, problem, type Router } from "./router.ts";
import { runRoutes } from "./runs/index.ts";
import { sessionRoutes } from "./session.ts";
import { settingsRoutes } from "./settings/index.ts";

const STATUSES: Partial<Record<ErrorCode, ApiError["status"]>> = {
  invalid_option: 400,
  unknown_call: 404,
  unknown_conversation: 404,
  busy: 409,
};

/** The routes under /api. The app around it has established the viewer. */
export function createApi(site: Site): Router {
  const api = createRouter();
  api.route("/", sessionRoutes());
  api.route("/", eventRoutes(site));
  api.route("/", approvalRoutes(site));
  api.route("/", runRoutes(site));
  api.route("/", settingsRoutes(site));
  api.doc31("/openapi.json", {
    openapi: "3.1.0",
    info: { title: "Toolcell", version: manifest.version },
    servers: [{ url: "/api" }],
  });
  api.all("*", () => {
    throw new ApiError(404, "There is no such route. /api/openapi.json lists them.");
  });
  api.onError((error, context) => problem(context, asApiError(error)));
  return api;
}

function asApiError(error: Error): ApiError {
  if (error instanceof ApiError) return error;
  if (error instanceof ToolcellError) return new ApiError(STATUSES[error.code] ?? 503, error.message);
  if (error instanceof HTTPException) return new ApiError(error.status, error.message);
  console.error(error);
  return new ApiError(500, "Something went wrong in the server. Its log has the cause.");
}
