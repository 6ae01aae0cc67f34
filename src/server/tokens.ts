import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SignIns } from "./sign-ins.ts";

const ID = /^[0-9a-f]{12}$/;
const TOKEN = /^tc_([0-9a-f]{12})_[\w-]{43}$/;

export interface TokenRecord {
  /** Part of the token, and no secret. */
  id: string;
  user: string;
  /** In milliseconds since 1970. */
  createdAt: number;
}

/**
 * Bearer tokens, as one file each in a folder, so that processes can add and revoke them with no lock, and a running
 * server sees that at once. A token has 256 random bits, so its SHA-256 needs neither salt nor stretching.
 */
export class Tokens {
  readonly signIns: SignIns;

  constructor(private readonly folder: string) {
    this.signIns = new SignIns(join(folder, "sign-ins"));
  }

  /** The token itself is not kept, and cannot be had again. */
  add(user: string): string {
    const id = randomBytes(6).toString("hex");
    const token = `tc_${id}_${randomBytes(32).toString("base64url")}`;
    const stored = { user, createdAt: Date.now(), sha256: hashOf(token).toString("hex") };
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    writeFileSync(join(this.folder, id), `${JSON.stringify(stored)}\n`, { mode: 0o600, flag: "wx" });
    return token;
  }

  verify(token: string): TokenRecord | undefined {
    const id = TOKEN.exec(token)?.[1];
    const stored = id === undefined ? undefined : this.#read(id);
    return stored && timingSafeEqual(stored.hash, hashOf(token)) ? stored.record : undefined;
  }

  has(id: string): boolean {
    return ID.test(id) && this.#read(id) !== undefined;
  }

  /** Oldest first. */
  list(): TokenRecord[] {
    const ids = existsSync(this.folder) ? readdirSync(this.folder).filter((name) => ID.test(name)) : [];
    return ids.flatMap((id) => this.#read(id)?.record ?? []).sort((a, b) => a.createdAt - b.createdAt);
  }

  /** False if there is no such token. */
  revoke(id: string): boolean {
    const exists = ID.test(id) && existsSync(join(this.folder, id));
    if (exists) rmSync(join(this.folder, id));
    return exists;
  }

  /** With the user's sign-ins and links. */
  revokeAll(user: string): void {
    for (const token of this.list()) if (token.user === user) this.revoke(token.id);
    this.signIns.endAll(user);
  }

  /** A file that is missing or damaged admits nobody. */
  #read(id: string): { record: TokenRecord; hash: Buffer } | undefined {
    try {
      const { user, createdAt, sha256 } = JSON.parse(readFileSync(join(this.folder, id), "utf8"));
      const hash = Buffer.from(sha256, "hex");
      const isWhole = typeof user === "string" && Number.isFinite(createdAt) && hash.length === 32;
      return isWhole ? { record: { id, user, createdAt }, hash } : undefined;
    } catch {
      return undefined;
    }
  }
}

function hashOf(token: string): Buffer {
  return createHash("sha256").update(token).digest();
}
