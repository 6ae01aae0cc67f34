import { messageOf } from "../../errors.ts";
import { Tokens } from "../../server/tokens.ts";
import { UsageError } from "../errors.ts";
import { literal, localTime, print } from "../output.ts";
import { profileFile, profileFlag } from "../profile.ts";

const USER = /^[^\s\p{C}]{1,100}$/u;

export function tokens([extra]: string[], { add, revoke }: { add?: string; revoke?: string }): number {
  if (extra !== undefined) throw new UsageError(`tokens takes no "${extra}". To make one: toolcell tokens --add USER`);
  if (add !== undefined && revoke !== undefined) throw new UsageError("Give --add or --revoke, and not both.");
  const store = profileTokens();
  if (add !== undefined) {
    if (!USER.test(add)) throw new UsageError("--add needs a user's name of up to 100 characters, with no spaces.");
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
