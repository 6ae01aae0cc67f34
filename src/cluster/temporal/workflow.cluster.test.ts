import { describe, expect, onTestFinished, test } from "vitest";
import { NO_TEMPORAL, newQueue } from "../../../test/fixtures/temporal.ts";
import { temporal } from "./provider.ts";

describe.skipIf(NO_TEMPORAL)("a cell's workflow, on Temporal", () => {
  test("a wake ends a sleep, and the next attempt has a greater ticket", async () => {
    const provider = await temporal(newQueue());
    const queue = await provider.openQueue();
    const tickets = [];
    const consumer = await provider.consume(async (_, { ticket }) =>
      tickets.push(ticket) === 1 ? { kind: "asleep", sleepMs: 1e9 } : { kind: "ended" },
    );
    onTestFinished(() => Promise.all([queue.close(), consumer.close()]));
    const cell = { id: crypto.randomUUID(), flow: "f" };
    await queue.start(cell);
    await expect.poll(() => tickets.length, { timeout: 20_000 }).toBe(1);
    await queue.wake(cell);
    await expect.poll(() => tickets.length, { timeout: 20_000 }).toBe(2);
    expect(tickets[1]).toBeGreaterThan(tickets[0]);
  });
});
