import { expect, test } from "vitest";
import { SearchIndex } from "./search-index.ts";

test("finds word forms and Korean, and nothing for an unrelated word", () => {
  const index = new SearchIndex([
    { name: "book_room", identifier: "book_room", description: "Book a room / 회의실 예약" },
  ]);
  expect(["booking rooms", "회의실", "zebra"].map((query) => index.search(query, 8).length)).toEqual([1, 1, 0]);
});
