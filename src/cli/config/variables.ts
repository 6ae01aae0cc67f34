const REFERENCE = /\$\{(?:env:)?([A-Za-z_]\w*)(?::-((?:[^${}]|\$(?!\{)|\$\{[^${}]*\})*))?\}|\$\{input:[^${}]*\}/g;

/** Expands the variables of one server, and remembers what it found and what it missed. */
export class Variables {
  readonly unset = new Set<string>();
  /** People keep in variables what they keep out of files, so each value counts as a secret. */
  readonly used: Record<string, string> = {};
  readonly #env: NodeJS.ProcessEnv;

  constructor(env: NodeJS.ProcessEnv) {
    this.#env = env;
  }

  expand(text: string): string {
    return text.replace(REFERENCE, (reference, name: string | undefined, fallback: string | undefined) => {
      const value = name !== undefined && Object.hasOwn(this.#env, name) ? this.#env[name] : undefined;
      // As in a shell, a default also stands in for an empty value.
      if (!value && fallback !== undefined) return this.expand(fallback);
      if (name === undefined || value === undefined) this.unset.add(name ?? reference);
      else this.used[name] = value;
      return value ?? "";
    });
  }
}
