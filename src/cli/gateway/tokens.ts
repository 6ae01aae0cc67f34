import { messageOf } from "../../errors.ts";
import { Tokens } from "../../server/tokens.ts";
import { ROLES, USER_NAME, USER_NAME_RULE } from "../../server/users.ts";
import { UsageError } from "../errors.ts";
import { literal, localTime, print } from "../output.ts";
import { profileFile, profileFlag } from "../profile.ts";

export async function tokens(
  [extra]: string[],
  { add, role, revoke }: { add?: string; role?: string; revoke?: string },
): Promise<number> {
  if (extra !== undefined) throw new UsageError(`tokens takes no "${extra}". To make one: toolcell tokens --add USER`);
  if (add !== undefined && revoke !== undefined) throw new UsageError("Give --add or --revoke, and not both.");
  if (role !== undefined && !(add !== undefined && ROLES.some((known) => known === role))) {
    throw new UsageError(`--role is ${ROLES.join(" or ")}, and goes with --add USER.`);
  }
  const store = profileTokens();
  if (add !== undefined) {
    if (!USER_NAME.test(add)) throw new UsageError(`--add needs a user's name of ${USER_NAME_RULE}.`);
    if (role !== undefined) {
      const { saveConfig } = await import("../config/save.ts");
      await saveConfig({ named: undefined, profile: profileFile("config.yaml") }, [[["users", add, "role"], role]]);
    }
    print(`${addToken(store, add)}\n`);
  } else if (revoke !== undefined) {
    // What was given may be a whole token, so it is not repeated.
    if (!store.revoke(revoke)) throw new UsageError("There is no token with that id. See toolcell tokens.");
    print(`Revoked ${revoke}.\n`);
  } else {
    const rows = store.list().map(({ id, user, createdAt }) => `${id}  ${localTime(createdAt)}  ${literal(user)}\n`);
    print(rows.join("") || `There are no tokens. To make one: toolcell tokens --add USER${profileFlag()}\n`);
  }
  return 0;
}

export function profileTokens(): Tokens {
  return new Tokens(profileFile("tokens"));
}

export function addToken(store: Tokens, user: string): string {
  try {
    return store.add(user);
  } catch (error) {
    throw new UsageError(
      `Cannot keep a token: ${messageOf(error)}. Set TOOLCELL_HOME to a folder that you can write to.`,
    );
  }
}
