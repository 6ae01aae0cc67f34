import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { scratch } from "../../test/fixtures/servers.ts";
import { TempFiles } from "./temp-files.ts";

const HOUR = 3_600_000;

beforeEach(() => {
  vi.stubEnv("TMPDIR", scratch());
  return () => void vi.unstubAllEnvs().useRealTimers();
});

test("a file lasts as long as the process that made it promised, whoever sweeps", async () => {
  const path = await new TempFiles(5 * HOUR).save("text", "txt");
  expect(statSync(path).mode & 0o777).toBe(0o600);
  const sweepAfter = async (ms) => {
    vi.setSystemTime(Date.now() + ms);
    await new TempFiles(1).sweep();
    return existsSync(path);
  };
  expect([await sweepAfter(5 * HOUR), await sweepAfter(2 * HOUR)]).toEqual([true, false]);
});

test("saving goes on when the system has cleaned the folder away", async () => {
  const files = new TempFiles(HOUR);
  rmSync(dirname(await files.save("one", "txt")), { recursive: true });
  expect(readFileSync(await files.save("two", "txt"), "utf8")).toBe("two");
});
