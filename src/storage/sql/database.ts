import { ToolcellError } from "../../errors.ts";
import type { Channel } from "../placements.ts";
import type { Owner } from "../storage.ts";

export type Parameter = string | number | null;

/** Statements within one transaction. `?` stands for a parameter. */
export interface Sql {
  all<Row>(text: string, ...parameters: Parameter[]): Promise<Row[]>;
  /** Returns the number of rows that it changed. */
  run(text: string, ...parameters: Parameter[]): Promise<number>;
  /** False only if that connection is certainly gone. A process that is merely paused is alive. */
  isAlive(process: string): Promise<boolean>;
}

/** What the SQL storage needs of one connection to a database. Transactions are serialisable. */
export interface Database {
  /** Names this connection in the rows that it owns. */
  readonly process: string;
  /** Absent if the database is for one machine. */
  readonly channel?: Channel;
  /** True only if there is certainly no other connection. */
  isAlone(): boolean;
  read<T>(work: (sql: Sql) => Promise<T>): Promise<T>;
  /** Throws `Locked`, without waiting, while another connection writes. */
  write<T>(sync: boolean, work: (sql: Sql) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

export class Locked extends ToolcellError {
  constructor() {
    super("storage_failed", "The database is locked by another connection.");
  }
}

/** All free text is stored as JSON, which keeps NUL and half of a surrogate pair whole in any database. */
export function encode(value: unknown): string {
  return JSON.stringify(value ?? null);
}

export function decode<T>(json: string): T | undefined {
  return JSON.parse(json) ?? undefined;
}

export function ownerKey({ conversation, user }: Owner): [conversation: string, member: string] {
  return [encode(conversation), encode(user)];
}
