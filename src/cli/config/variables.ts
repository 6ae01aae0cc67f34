import { homedir } from "node:os";
import { basename, dirname, resolve, sep } from "node:path";

const REFERENCE = /\$\{(?:env:)?([A-Za-z_]\w*)(?::-((?:[^${}]|\$(?!\{)|\$\{[^${}]*\})*))?\}|\$\{input:[^${}]*\}/g;

/** Expands the variables of one server, and remembers what it found and what it missed. */
export class Variables {
  readonly unset = new Set<string>();
  /** People keep in variables what they keep out of files, so each value counts as a secret. */
  readonly used: Record<string, string> = {};
  readonly #env: NodeJS.ProcessEnv;
  /** The names that VS Code and Cursor give a value themselves. */
  readonly #predefined: ReadonlyMap<string | undefined, string>;

  /** `folder` holds the config file. */
  constructor(env: NodeJS.ProcessEnv, folder: string) {
    this.#env = env;
    const own = resolve(folder);
    const workspace = [".vscode", ".cursor"].includes(basename(own)) ? dirname(own) : process.cwd();
    this.#predefined = new Map([
      ["workspaceFolder", workspace],
      ["workspaceFolderBasename", basename(workspace)],
      ["userHome", homedir()],
      ["pathSeparator", sep],
    ]);
  }

  expand(text: string): string {
    return text.replace(REFERENCE, (reference, name: string | undefined, fallback: string | undefined) => {
      const value = name !== undefined && Object.hasOwn(this.#env, name) ? this.#env[name] : undefined;
      const predefined = this.#predefined.get(name);
      if (value === undefined && predefined !== undefined) return predefined;
      // As in a shell, a default also stands in for an empty value.
      if (!value && fallback !== undefined) return this.expand(fallback);
      if (name === undefined || value === undefined) this.unset.add(name ?? reference);
      else this.used[name] = value;
      return value ?? "";
    });
  }
}
