// Copies of the boot image share one random state, so each script brings its own seed. The generator is sfc32, written
// here and not taken from the engine, so that a journal replays the same on another version of it.
import { define, slice } from "../intrinsics.ts";
import { native } from "./native.ts";

let seeded = false;
let [a, b, c, counter] = [0, 0, 0, 0];

function seed(): void {
  const hex = native<string>("randomBytes", 12);
  a = +`0x${slice(hex, 0, 8)}`;
  b = +`0x${slice(hex, 8, 16)}`;
  c = +`0x${slice(hex, 16)}`;
  seeded = true;
}

function next(): number {
  const result = (a + b + counter++) | 0;
  a = b ^ (b >>> 9);
  b = (c + (c << 3)) | 0;
  c = (((c << 21) | (c >>> 11)) + result) | 0;
  return result;
}

export function installRandom(): void {
  define(Math, "random", function random(): number {
    if (!seeded) seed();
    return ((next() >>> 6) * 2 ** 27 + (next() >>> 5)) / 2 ** 53;
  });
}
