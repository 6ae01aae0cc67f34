import { createHash, randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LIMITS } from "../limits.ts";

export interface SignIn {
  user: string;
  /** The token that it was made with. One that a link made has none. */
  tokenId?: string | undefined;
  /** In milliseconds since 1970. */
  expiresAt: number;
}

/** What browsers' cookies stand for, as one file each that is named by the hash of the cookie. */
export class SignIns {
  /** By their codes' hashes. They end with the process. */
  readonly #links = new Map<string, SignIn>();

  constructor(private readonly folder: string) {}

  /** Returns the cookie's value, which is not kept. */
  add(user: string, tokenId?: string): string {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    const own = this.#sweep().filter(([, signIn]) => signIn.user === user);
    for (const [name] of own.slice(LIMITS.userSignIns - 1)) this.#remove(name);
    const secret = newSecret();
    const signIn: SignIn = { user, tokenId, expiresAt: Date.now() + LIMITS.signInMs };
    writeFileSync(join(this.folder, hashOf(secret)), `${JSON.stringify(signIn)}\n`, { mode: 0o600, flag: "wx" });
    return secret;
  }

  find(secret: string): SignIn | undefined {
    return this.#read(hashOf(secret));
  }

  end(secret: string): void {
    this.#remove(hashOf(secret));
  }

  endAll(user: string): void {
    for (const [hash, link] of this.#links) if (link.user === user) this.#links.delete(hash);
    for (const [name, signIn] of existsSync(this.folder) ? this.#sweep() : [])
      if (signIn.user === user) this.#remove(name);
  }

  /** Returns the code of a link that signs that user in. */
  invite(user: string): string {
    const code = newSecret();
    this.#links.set(hashOf(code), { user, expiresAt: Date.now() + LIMITS.signInLinkMs });
    return code;
  }

  invited(code: string): string | undefined {
    const link = this.#links.get(hashOf(code));
    return link && link.expiresAt > Date.now() ? link.user : undefined;
  }

  /** Removes the expired, and returns the rest, newest first. */
  #sweep(): [name: string, SignIn][] {
    const live: [string, SignIn][] = [];
    for (const name of readdirSync(this.folder)) {
      const signIn = this.#read(name);
      if (signIn) live.push([name, signIn]);
      else this.#remove(name);
    }
    return live.sort(([, a], [, b]) => b.expiresAt - a.expiresAt);
  }

  /** A file that is missing or damaged admits nobody. */
  #read(name: string): SignIn | undefined {
    try {
      const signIn: SignIn = JSON.parse(readFileSync(join(this.folder, name), "utf8"));
      return typeof signIn.user === "string" && signIn.expiresAt > Date.now() ? signIn : undefined;
    } catch {
      return undefined;
    }
  }

  #remove(name: string): void {
    rmSync(join(this.folder, name), { force: true });
  }
}

function newSecret(): string {
  return randomBytes(32).toString("base64url");
}

function hashOf(secret: string): string {
  return createHash("sha256").update(secret).digest("hex");
}
