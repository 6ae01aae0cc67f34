import { hash, randomBytes, timingSafeEqual } from "node:crypto";
import { join } from "node:path";
import type { Filed, Records } from "../storage/records.ts";
import { FolderRecords, memoryRecords } from "./local-records.ts";
import { SignIns } from "./sign-ins.ts";

const TOKEN = /^tc_([0-9a-f]{12})_[\w-]{43}$/;
const SHA256 = /^[0-9a-f]{64}$/;

export interface TokenRecord {
  /** Part of the token, and no secret. */
  id: string;
  user: string;
  /** In milliseconds since 1970. */
  createdAt: number;
}

export interface RecordPlace {
  of<T extends Filed>(kind: string): Records<T>;
}

type Stored = Omit<TokenRecord, "id"> & { sha256: string };

function newToken(): string {
  return `tc_${randomBytes(6).toString("hex")}_${randomBytes(32).toString("base64url")}`;
}

/** Bearer tokens. A token has 256 random bits, so its SHA-256 needs neither salt nor stretching. */
export class Tokens {
  readonly signIns: SignIns;
  readonly #records: Records<Stored>;

  /** `place` is a folder, or the database that front ends share. */
  constructor(place: string | RecordPlace) {
    const isFolder = typeof place === "string";
    this.#records = isFolder ? new FolderRecords(place) : place.of("token");
    this.signIns = isFolder
      ? new SignIns(new FolderRecords(join(place, "sign-ins")), memoryRecords())
      : new SignIns(place.of("sign-in"), place.of("link"));
  }

  /** The token itself is not kept, and cannot be had again. */
  async add(user: string): Promise<string> {
    const token = newToken();
    await this.#put(user, token);
    return token;
  }

  /** Nothing, if there is a token already. Of front ends that start together, one gets it. */
  async addFirst(user: string): Promise<string | undefined> {
    const token = newToken();
    return (await this.#put(user, token, "first")) ? token : undefined;
  }

  async verify(token: string): Promise<TokenRecord | undefined> {
    const id = TOKEN.exec(token)?.[1];
    const stored = id && (await this.#records.get(id));
    if (!stored || !isWhole(stored) || !timingSafeEqual(Buffer.from(stored.sha256, "hex"), hashOf(token))) return;
    return { id, user: stored.user, createdAt: stored.createdAt };
  }

  async has(id: string): Promise<boolean> {
    const stored = await this.#records.get(id);
    return stored !== undefined && isWhole(stored);
  }

  /** For a response that lasts. */
  isRevoked(id: string): boolean {
    return this.#records.isGone(id);
  }

  /** Oldest first. */
  async list(): Promise<TokenRecord[]> {
    const whole = (await this.#records.list()).filter(([, stored]) => isWhole(stored));
    return whole
      .map(([id, { user, createdAt }]) => ({ id, user, createdAt }))
      .sort((a, b) => a.createdAt - b.createdAt);
  }

  /** False if there is no such token. */
  revoke(id: string): Promise<boolean> {
    return this.#records.remove(id);
  }

  /** With the user's sign-ins and links. */
  async revokeAll(user: string): Promise<void> {
    for (const [id] of await this.#records.list(user)) await this.revoke(id);
    await this.signIns.endAll(user);
  }

  /** With the sign-ins. Returns the number of tokens. */
  async copyTo(other: Tokens): Promise<number> {
    const all = await this.#records.list();
    await Promise.all([
      ...all.map(([id, stored]) => other.#records.put(id, stored)),
      this.signIns.copyTo(other.signIns),
    ]);
    return all.length;
  }

  #put(user: string, token: string, only?: "first"): Promise<boolean> {
    const stored = { user, createdAt: Date.now(), sha256: hashOf(token).toString("hex") };
    return this.#records.put(TOKEN.exec(token)?.[1] as string, stored, only);
  }
}

function isWhole({ createdAt, sha256 }: Stored): boolean {
  return Number.isFinite(createdAt) && typeof sha256 === "string" && SHA256.test(sha256);
}

function hashOf(token: string): Buffer {
  return hash("sha256", token, "buffer");
}
