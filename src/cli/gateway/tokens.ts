import { messageOf, ToolcellError } from "../../errors.ts";
import { type RecordPlace, Tokens } from "../../server/tokens.ts";
import { ROLES, USER_NAME, USER_NAME_RULE } from "../../server/users.ts";
import type { Storage } from "../../storage/storage.ts";
import { loadCluster } from "../config/load.ts";
import { withDatabase } from "../database.ts";
import { UsageError } from "../errors.ts";
import { literal, localTime, print } from "../output.ts";
import { profileFile, profileFlag } from "../profile.ts";

interface Flags {
  add?: string;
  role?: string;
  revoke?: string;
}

export async function tokens([extra]: string[], flags: Flags): Promise<number> {
  const { add, role, revoke } = flags;
  if (extra !== undefined) throw new UsageError(`tokens takes no "${extra}". To make one: toolcell tokens --add USER`);
  if (add !== undefined && revoke !== undefined) throw new UsageError("Give --add or --revoke, and not both.");
  if (role !== undefined && !(add !== undefined && ROLES.some((known) => known === role))) {
    throw new UsageError(`--role is ${ROLES.join(" or ")}, and goes with --add USER.`);
  }
  if ((await loadCluster()).postgres) await withDatabase(undefined, (storage) => act(profileTokens(storage), flags));
  else await act(profileTokens(), flags);
  return 0;
}

async function act(store: Tokens, { add, role, revoke }: Flags): Promise<void> {
  if (add !== undefined) {
    if (!USER_NAME.test(add)) throw new UsageError(`--add needs a user's name of ${USER_NAME_RULE}.`);
    if (role !== undefined) {
      const { saveConfig } = await import("../config/save.ts");
      await saveConfig({ named: undefined, profile: profileFile("config.yaml") }, [[["users", add, "role"], role]]);
    }
    print(`${await store.add(add).catch(notKept)}\n`);
  } else if (revoke !== undefined) {
    // What was given may be a whole token, so it is not repeated.
    if (!(await store.revoke(revoke))) throw new UsageError("There is no token with that id. See toolcell tokens.");
    print(`Revoked ${revoke}.\n`);
  } else {
    const rows = (await store.list()).map(
      ({ id, user, createdAt }) => `${id}  ${localTime(createdAt)}  ${literal(user)}\n`,
    );
    print(rows.join("") || `There are no tokens. To make one: toolcell tokens --add USER${profileFlag()}\n`);
  }
}

/** Those in the database, if it is one that machines share. */
export function profileTokens(storage?: Storage): Tokens {
  return new Tokens(storage?.shared?.records ?? profileFile("tokens"));
}

/** Takes the profile's tokens and sign-ins along into a shared database. Returns the number of tokens. */
export function copyTokens(to: RecordPlace): Promise<number> {
  return profileTokens().copyTo(new Tokens(to));
}

export function notKept(error: unknown): never {
  if (error instanceof ToolcellError) throw error;
  throw new UsageError(
    `Cannot keep a token: ${messageOf(error)}. Set TOOLCELL_HOME to a folder that you can write to.`,
  );
}
