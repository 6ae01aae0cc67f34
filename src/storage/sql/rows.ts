// A database as plain rows, for copying one into another.
import type { Parameter } from "./database.ts";
import { MIGRATIONS } from "./schema.ts";

export type Row = Record<string, Parameter>;
export type TableRow = [table: string, row: Row];

export const TABLES: readonly string[] = MIGRATIONS.join("").match(/(?<=create table )\w+/g) ?? [];
