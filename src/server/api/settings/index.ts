import type { Site } from "../../site.ts";
import { createRouter, type Router } from "../router.ts";
import { userRoutes } from "./users.ts";

export function settingsRoutes(site: Site): Router {
  return createRouter().route("/", userRoutes(site));
}
