import { createHash } from "node:crypto";

/** A stream of draws that depends only on its seed. */
export class Random {
  #draws = 0;

  constructor(private readonly seed: string) {}

  /** A whole number from 0 up to, and without, `bound`. */
  below(bound: number): number {
    const bits = createHash("sha256")
      .update(`${this.seed} ${this.#draws++}`)
      .digest()
      .readUInt32BE();
    return Math.floor((bits / 2 ** 32) * bound);
  }

  oneIn(count: number): boolean {
    return this.below(count) === 0;
  }

  pick<const T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)] as T;
  }
}
