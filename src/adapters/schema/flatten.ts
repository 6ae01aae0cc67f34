// Providers take no union or reference at the top of a schema. This gives the one object that covers every branch.
import { clip } from "../../catalog/schema/json-schema.ts";
import { LIMITS } from "../../limits.ts";
import { DEFS, type Part, type Repaired } from "./repair.ts";

const FORMS_CHARS = 1000;

export interface Flat {
  /** Each field's schemas by their JSON. A value is declared to match one of them. */
  fields: Map<string, Map<string, Part>>;
  required: Set<string>;
  /** For each union, a sentence on what its branches ask for. */
  remarks: Set<string>;
}

export function flatten({ root, defs }: Repaired): Flat {
  const known = new Map<Part, Flat>();
  let left: number = LIMITS.schemaNodes;

  const visit = (part: Part, depth: number): Flat => {
    const seen = known.get(part);
    if (seen) return seen;
    // This is what a reference back to the part finds.
    known.set(part, ownOf({}));
    const flat = ownOf(part);
    if (depth > LIMITS.schemaDepth) return flat;
    const visitAll = (parts: unknown): Flat[] => ((parts ?? []) as Part[]).map((inner) => visit(inner, depth + 1));
    const absorb = (other: Flat, required: Iterable<string>): void => {
      for (const name of required) flat.required.add(name);
      for (const remark of other.remarks) flat.remarks.add(remark);
      for (const [name, schemas] of other.fields) {
        const own = flat.fields.get(name) ?? new Map();
        flat.fields.set(name, own);
        for (const [json, schema] of schemas) own.set(json, schema);
        left -= schemas.size;
      }
    };
    const target = typeof part.$ref === "string" ? [defs.get(part.$ref.slice(DEFS.length))] : [];
    for (const other of [...visitAll(target), ...visitAll(part.allOf)]) if (left > 0) absorb(other, other.required);
    for (const union of [part.anyOf, part.oneOf] as (Part[] | undefined)[]) {
      const branches = visitAll(union?.filter(({ type = "object" }) => [type].flat().includes("object")));
      if (left <= 0) break;
      const shared = [...(branches[0]?.required ?? [])].filter((name) =>
        branches.every(({ required }) => required.has(name)),
      );
      for (const branch of branches) absorb(branch, shared);
      if (branches.length > 1) flat.remarks.add(describeForms(branches));
    }
    known.set(part, flat);
    return flat;
  };
  return visit(root, 0);
}

function ownOf({ properties = {}, required = [] }: Part): Flat {
  const fields = Object.entries(properties as Record<string, Part>);
  return {
    fields: new Map(fields.map(([name, schema]) => [name, new Map([[JSON.stringify(schema), schema]])])),
    required: new Set(required as string[]),
    remarks: new Set(),
  };
}

function describeForms(branches: readonly Flat[]): string {
  const forms = branches.map(({ fields, required }) => {
    const members = [...new Set([...fields.keys(), ...required])].map((name) => {
      const [schema = {}, ...others] = fields.get(name)?.values() ?? [];
      const values = "const" in schema ? [schema.const] : ((schema.enum ?? []) as unknown[]);
      const tag = values.length === 1 && others.length === 0 ? `: ${JSON.stringify(values[0])}` : "";
      return `${name}${required.has(name) ? "" : "?"}${tag}`;
    });
    return `{ ${members.join(", ")} }`;
  });
  return `The arguments take one of these forms: ${clip([...new Set(forms)].join(" | "), FORMS_CHARS)}`;
}
