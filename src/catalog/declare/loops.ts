import { type Noted, plain, type Type, type TypeTable, UNKNOWN } from "./types.ts";

/**
 * TypeScript refuses an alias that reaches itself through unions and intersections alone, as `A = A | string` does.
 * Such a mention adds nothing to the type, and is dropped.
 */
export function breakLoops(definitions: Map<string, Type>, table: TypeTable): void {
  const open = new Set<string>();
  const done = new Set<string>();

  function settle(key: string): void {
    if (done.has(key)) return;
    open.add(key);
    const body = strip(definitions.get(key) ?? UNKNOWN, new Map());
    definitions.set(key, body?.type ?? UNKNOWN);
    open.delete(key);
    done.add(key);
  }

  function strip(type: Type, known: Map<Type, Noted | undefined>): Noted | undefined {
    if (type.kind === "name") {
      if (open.has(type.key)) return undefined;
      settle(type.key);
    }
    if (type.kind !== "union" && type.kind !== "intersection") return plain(type);
    if (!known.has(type)) {
      const members = type.members.flatMap(({ type: member, note }) => {
        const kept = strip(member, known);
        return kept ? [{ type: kept.type, note }] : [];
      });
      const whole =
        members.length === 1 && !members[0]?.note ? members[0] : plain(table.make({ kind: type.kind, members }));
      known.set(type, members.length > 0 ? whole : undefined);
    }
    return known.get(type);
  }

  for (const key of definitions.keys()) settle(key);
}
