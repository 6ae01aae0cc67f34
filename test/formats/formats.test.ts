// Each numbered folder is a profile that a release with that format wrote, and never changes. For a new format, run this
// file with KEEP_FORMAT=1.
import { createHash } from "node:crypto";
import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { MIGRATIONS } from "../../src/storage/sql/schema.ts";
import { sqlite } from "../../src/storage/sqlite/index.ts";
import { ROOT } from "../fixtures/servers.ts";
import { copyOf, expectWhole, makeProfile } from "./profile.ts";

const FORMATS = MIGRATIONS.map((_, index) => index + 1);
const folderOf = (format) => join(ROOT, "test/formats", String(format));
const digestOf = (format) =>
  createHash("sha256")
    .update(MIGRATIONS[format - 1].replace(/--.*/g, "").replace(/\s+/g, " "))
    .digest("hex");

async function open(profile, isKept) {
  const copy = await copyOf(profile, isKept);
  await expectWhole(copy, await sqlite(join(copy.folder, "toolcell.db")));
}

test("a profile that this build writes opens whole", async () => {
  const profile = await makeProfile();
  await open(profile, false);
  const kept = folderOf(FORMATS.length);
  if (!process.env.KEEP_FORMAT || existsSync(kept)) return;
  for (const name of ["scripts", "tokens", "ids.json"])
    cpSync(join(profile, name), join(kept, name), { recursive: true });
  writeFileSync(join(kept, "toolcell.db.gz"), gzipSync(readFileSync(join(profile, "toolcell.db"))));
  writeFileSync(join(kept, "migration.sha256"), `${digestOf(FORMATS.length)}\n`);
});

test.each(FORMATS)("the profile of format %i opens whole, and its migration is as it was", async (format) => {
  expect(`${digestOf(format)}\n`).toBe(readFileSync(join(folderOf(format), "migration.sha256"), "utf8"));
  await open(folderOf(format), true);
});
