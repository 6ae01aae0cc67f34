import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { createContext, use } from "react";
import type { Session } from "../../../src/server/api/session.ts";
import { ApiFailure, queries, refresh, request, SESSION } from "./api.ts";

const RETRY_MS = 3000;

export const SessionContext = createContext<Session | undefined>(undefined);

/** For hiding what a member cannot use. It is the server that refuses it. */
export function useSession(): Session {
  return use(SessionContext) as Session;
}

/** Who is signed in, or null. */
export function useSignIn(): UseQueryResult<Session | null> {
  return useQuery({
    queryKey: SESSION,
    queryFn: () => request<Session>("/session").catch(nobody),
    retry: false,
    refetchInterval: ({ state }) => state.data === undefined && RETRY_MS,
  });
}

/** Takes a token, also within the line that `toolcell serve` prints, or a sign-in link. */
export async function signIn(text: string): Promise<void> {
  const code = /\/sign-in\?code=([\w-]+)/.exec(text)?.[1];
  if (code) {
    const { ok } = await fetch(`sign-in?code=${code}`);
    if (!ok) throw new ApiFailure(401, "This link has expired, or its server has stopped.");
    return refresh("/session");
  }
  const token = /tc_[\w-]+/.exec(text)?.[0];
  if (!token) throw new ApiFailure(400, "A token starts with tc_.");
  const init = { method: "POST", headers: { Authorization: `Bearer ${token}` } };
  const session = await request<Session>("/session", init).catch(nobody);
  if (!session) throw new ApiFailure(401, "This token is unknown or revoked.");
  await queries.cancelQueries({ queryKey: SESSION });
  queries.setQueryData(SESSION, session);
}

export async function signOut(): Promise<void> {
  await request("/session", { method: "DELETE" }).catch(nobody);
  startAnew();
}

/** Leaves nothing of one user for the next. */
export function startAnew(): void {
  sessionStorage.clear();
  location.replace("./");
}

function nobody(error: ApiFailure): null {
  if (error.status !== 401) throw error;
  return null;
}
