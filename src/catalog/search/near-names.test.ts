import fc from "fast-check";
import { expect, test } from "vitest";
import { nearNames } from "./near-names.ts";

const names = ["bash", "mcp__files__write_file", "mcp__files__read_file", "mcp__chat__chat_post_message", "book_room"];

test.each([
  ["bsah", "bash"],
  ["bok_rom", "book_room"],
  ["BOOK-ROOM", "book_room"],
  ["bookRoom", "book_room"],
  ["room_book", "book_room"],
  ["mcp__hotel__book_room", "book_room"],
  ["read_fil", "mcp__files__read_file"],
  ["mcp.files.read_file", "mcp__files__read_file"],
  ["files_read_file", "mcp__files__read_file"],
  ["mcp__fs__read_file", "mcp__files__read_file"],
  ["chat.postMessage", "mcp__chat__chat_post_message"],
])("%s suggests only %s", (wanted, name) => {
  expect(nearNames(wanted, names)).toEqual([name]);
});

test.each(["zebra", "mcp__files__zebra", "mcp__files__zip", "delete_room", "", "__", "x".repeat(5e6)])(
  "an unrelated name suggests nothing (%#)",
  (wanted) => expect(nearNames(wanted, names)).toEqual([]),
);

test("the nearer prefix comes first, and the limit holds", () => {
  const all = ["alpha", "beta", "gamma", "delta"].map((server) => `mcp__${server}__get_item`);
  expect(nearNames("gama.get_item", all, 1)).toEqual(["mcp__gamma__get_item"]);
  expect(nearNames("get_item", all)).toHaveLength(3);
});

test("a name that loses any one letter is still suggested", () => {
  fc.assert(
    fc.property(fc.stringMatching(/^[a-z]{3,9}_[a-z]{3,9}$/), fc.nat(), (local, at) => {
      const name = `mcp__server__${local}`;
      const wanted = [...local].toSpliced(at % local.length, 1).join("");
      expect(nearNames(wanted, [...names, name])).toContain(name);
    }),
    { seed: 1 },
  );
});
