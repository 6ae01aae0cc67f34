import { expect, onTestFinished, test, vi } from "vitest";
import { listen } from "../../../../test/fixtures/remote.ts";
import { fetchOnce } from "./fetch.ts";

test("many requests share a signal without a warning", async () => {
  const warn = vi.spyOn(process, "emitWarning");
  onTestFinished(() => warn.mockRestore());
  const { origin } = await listen((_, response) => response.writeHead(204).end());
  const { signal } = new AbortController();
  await Promise.all(Array.from({ length: 12 }, () => fetchOnce(origin, { signal })));
  expect(warn).not.toHaveBeenCalled();
});
