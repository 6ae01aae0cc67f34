import type { Dialect, Settings } from "../dialects/dialect.ts";
import type { Pool } from "../pool/pool.ts";
import type { Owner, Storage } from "../storage/storage.ts";
import type { TempFiles } from "../storage/temp-files.ts";
import type { Session, Sessions } from "./session.ts";
import type { Toolbox } from "./toolbox.ts";
import type { RuntimeOptions } from "./types.ts";

/** What all conversations of a runtime share. */
export interface Services extends Pick<RuntimeOptions, "approve" | "rank"> {
  readonly settings: Settings;
  readonly pool: Pool;
  readonly toolbox: Toolbox;
  readonly storage: Storage;
  readonly files: TempFiles;
  readonly sessions: Sessions;
  readonly locale: string;
  readonly timeZone: string;
  /** Throws once the runtime is closed. */
  checkOpen(): void;
}

/** Who is calling, and with what. */
export interface Context {
  readonly services: Services;
  readonly session: Session;
  readonly owner: Owner;
  readonly project: string | undefined;
  readonly dialect: Dialect;
  readonly audio: boolean;
}
