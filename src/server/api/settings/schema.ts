import { z } from "@hono/zod-openapi";
import { ROLES } from "../../users.ts";

export const User = z.object({ name: z.string(), role: z.enum(ROLES) }).meta({ id: "User" });
export type User = z.infer<typeof User>;
export const Users = z.object({ users: z.array(User) });
export type Users = z.infer<typeof Users>;
