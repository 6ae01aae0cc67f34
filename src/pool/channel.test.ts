import { MessageChannel } from "node:worker_threads";
import fc from "fast-check";
import { expect, test } from "vitest";
import { newRing, Receiver, Sender } from "./channel.ts";

test("messages of any size arrive whole and in order, also where the ring wraps", () => {
  const text = fc
    .tuple(
      fc.string({ unit: "binary", minLength: 1, maxLength: 4 }),
      fc.oneof(fc.nat(10), fc.nat(4000), fc.nat(40_000)),
    )
    .map(([unit, times]) => unit.repeat(times));
  const { port1, port2 } = new MessageChannel();
  const ring = newRing();
  const [sender, receiver] = [new Sender(ring, port1), new Receiver(ring, port2)];
  fc.assert(
    fc.property(fc.array(text, { maxLength: 2 }), (texts) => {
      for (const text of texts) sender.send({ text }, text.length);
      const received = [];
      receiver.drain((message) => received.push(message.text));
      expect(received).toEqual(texts);
      expect(receiver.hasUnread).toBe(false);
    }),
    { seed: 1, numRuns: 1000 },
  );
  port1.close();
});
