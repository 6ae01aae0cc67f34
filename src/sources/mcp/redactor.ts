import type { Secrets } from "./plan.ts";

/** Shorter values, such as `1` or `off`, are settings, and hiding them would garble a message. */
const SHORTEST_SECRET = 4;

/** Cuts a server's words to size and puts `[NAME]` in place of each secret, also one that the cut goes through. */
export class Redactor {
  /** How far past a cut a secret can reach. */
  margin = 0;
  readonly #forms: { name: string; text: string }[] = [];

  constructor(secrets: Secrets) {
    this.add(secrets);
  }

  add(secrets: Secrets): void {
    const forms = Object.entries(secrets).flatMap(([name, value = ""]) =>
      [...new Set([value, JSON.stringify(value).slice(1, -1), ...value.split(/\r?\n/)])]
        .filter((text) => text.length >= SHORTEST_SECRET)
        .map((text) => ({ name, text })),
    );
    this.#forms.push(...forms);
    this.margin = this.#forms.reduce((longest, { text }) => Math.max(longest, text.length), 0);
  }

  findsIn(text: string, shortest: number): boolean {
    return this.#forms.some((form) => form.text.length >= shortest && text.includes(form.text));
  }

  head(text: string, chars: number): string {
    return this.#slice(text.slice(0, chars + this.margin), 0, chars) + (text.length > chars ? "…" : "");
  }

  tail(text: string, chars: number): string {
    const end = text.slice(-(chars + this.margin));
    return (text.length > chars ? "…" : "") + this.#slice(end, Math.max(0, end.length - chars), end.length);
  }

  #slice(text: string, from: number, to: number): string {
    // Marking first and replacing afterwards leaves nothing of secrets that overlap.
    const owners = new Array<string | undefined>(text.length);
    for (const form of this.#forms) {
      for (let at = text.indexOf(form.text); at >= 0; at = text.indexOf(form.text, at + 1)) {
        owners.fill(form.name, at, at + form.text.length);
      }
    }
    let result = "";
    for (let at = from; at < Math.min(to, text.length); at++) {
      const owner = owners[at];
      if (owner === undefined) result += text[at];
      else if (at === from || owner !== owners[at - 1]) result += `[${owner}]`;
    }
    return result;
  }
}
