import { setTimeout as sleep } from "node:timers/promises";
import { ToolcellError } from "../../errors.ts";
import type { Database, Sql } from "../sql/database.ts";
import { PostgresChannel } from "./channel.ts";
import { Link, type LinkOptions, Unreachable } from "./link.ts";
import type { Settings } from "./options.ts";
import { Presence, RETRY_MS } from "./presence.ts";

export class PostgresDatabase implements Database {
  readonly process: string;
  readonly channel: PostgresChannel;
  readonly #presence: Presence;
  readonly #options: LinkOptions;
  readonly #idle: Link[] = [];

  constructor(
    settings: Settings,
    private readonly schemaId: number,
    private isPatient: boolean,
  ) {
    this.#presence = new Presence(settings, () => {});
    this.process = this.#presence.process;
    this.#options = { settings, isWorking: (pid) => this.#presence.isWorking(pid) };
    this.channel = new PostgresChannel(this.#options, `toolcell_${schemaId}`);
  }

  async open(): Promise<this> {
    try {
      await this.#presence.enter();
      await this.channel.listen();
      return this;
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  isAlone(): boolean {
    return false;
  }

  read<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return this.#transact("begin isolation level repeatable read read only", work);
  }

  write<T>(_sync: boolean, work: (sql: Sql) => Promise<T>): Promise<T> {
    return this.#transact(`begin; select pg_advisory_xact_lock(${this.schemaId})`, work);
  }

  async close(): Promise<void> {
    this.isPatient = false;
    await Promise.all([this.channel.close(), this.#presence.leave()]);
    for (const link of this.#idle.splice(0)) link.hangUp();
  }

  async #transact<T>(begin: string, work: (sql: Sql) => Promise<T>): Promise<T> {
    for (;;) {
      let link: Link | undefined;
      try {
        await this.#presence.enter();
        do link = this.#idle.pop();
        while (link?.failure);
        link ??= await new Link(this.#options).open();
        const used = link;
        const sql: Sql = {
          all: async (text, ...parameters) => (await used.ask<never>(text, parameters)).rows,
          run: async (text, ...parameters) => (await used.ask(text, parameters)).rowCount ?? 0,
          isAlive: (process) => this.#presence.isAlive(sql, process),
        };
        await link.ask(begin);
        const result = await work(sql);
        await link.ask("commit");
        this.#idle.push(link);
        return result;
      } catch (error) {
        link?.hangUp();
        if (!(error instanceof ToolcellError)) throw new ToolcellError("storage_failed", String(error));
        if (!this.isPatient || !(error instanceof Unreachable)) throw error;
        await sleep(RETRY_MS);
      }
    }
  }
}
