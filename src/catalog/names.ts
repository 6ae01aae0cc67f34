import { hash } from "node:crypto";

interface Named {
  readonly name: string;
  readonly namespace?: string | undefined;
}

/** Letters of every script are kept. Anything else that JavaScript does not allow in a name turns into `_`. */
export function identifierOf(name: string): string {
  return name.replace(/^[^\p{ID_Start}$_]|[^\p{ID_Continue}$]/gu, "_");
}

/** What model providers accept as the name of a function. */
export function wireNameOf(name: string): string {
  return name.replace(/[^\w-]/gu, "_").slice(0, 64);
}

/**
 * Gives each tool a distinct name in the form that `spell` makes. A name that is already in that form keeps itself.
 * Other tools that would share one all get a suffix from their own name, so that order decides nothing and no call
 * can reach the wrong one. The tools must differ in name or namespace.
 */
export function distinctNames(
  tools: readonly Named[],
  spell: (name: string) => string,
  maxLength = Infinity,
): string[] {
  const spellings = tools.map(({ name }) => spell(name));
  const claims = new Map<string, { all: number; exact: number }>();
  for (const [index, spelling] of spellings.entries()) {
    const claim = claims.get(spelling) ?? { all: 0, exact: 0 };
    claim.all++;
    if (spelling === tools[index]?.name) claim.exact++;
    claims.set(spelling, claim);
  }
  const taken = new Set(spellings);
  const colliders = tools.flatMap((tool, index) => {
    const { all, exact } = claims.get(spellings[index] as string) as { all: number; exact: number };
    const keeps = all === 1 || (exact === 1 && spellings[index] === tool.name);
    return keeps ? [] : [{ index, key: JSON.stringify([tool.name, tool.namespace]) }];
  });
  for (const { index, key } of colliders.sort((a, b) => (a.key < b.key ? -1 : 1))) {
    const stem = (spellings[index] as string).slice(0, maxLength - 7);
    let name: string;
    let attempt = 0;
    do name = `${stem}_${hash("sha256", `${key}${attempt++}`, "hex").slice(0, 6)}`;
    while (taken.has(name));
    taken.add(name);
    spellings[index] = name;
  }
  return spellings;
}
