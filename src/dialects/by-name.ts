import { codemode } from "./codemode.ts";
import type { Dialect, DialectName } from "./dialect.ts";
import { exec } from "./exec.ts";

export const DIALECTS: Readonly<Record<DialectName, Dialect>> = { codemode, exec };
