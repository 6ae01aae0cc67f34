import { createContext, use } from "react";
import type { Session } from "../../../src/server/api/session.ts";

export const SessionContext = createContext<Session | undefined>(undefined);

/** For hiding what a member cannot use. It is the server that refuses it. */
export function useSession(): Session {
  return use(SessionContext) as Session;
}
