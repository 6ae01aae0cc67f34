import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { postgres } from "../../src/storage/postgres/index.ts";
import { MIGRATIONS } from "../../src/storage/sql/schema.ts";
import { NO_POSTGRES, newDatabase } from "../fixtures/postgres.ts";
import { ROOT } from "../fixtures/servers.ts";
import { copyOf, expectWhole } from "./profile.ts";

describe.skipIf(NO_POSTGRES)("on PostgreSQL", () => {
  test.each(MIGRATIONS.map((_, index) => index + 1))("the profile of format %i opens whole", async (format) => {
    const url = await newDatabase();
    const copy = await copyOf(join(ROOT, "test/formats", String(format)), true, { postgres: { url } });
    expect(await copy.inProcess(["copy"])).toMatchObject({ code: 0 });
    await expectWhole(copy, await postgres(url));
  });
});
