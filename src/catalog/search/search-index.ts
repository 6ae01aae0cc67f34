import { LIMITS } from "../../limits.ts";
import type { ToolInfo } from "../tool.ts";
import { schemaText } from "./schema-text.ts";
import { chunks, localName, squash, stem, words } from "./words.ts";

const FIELDS = [2, 1, 0.4, 0.5];

interface Term {
  tools: number[];
  counts: number[];
}

/** Ranks tools for a query with BM25F over names, descriptions, parameters and namespaces. */
export class SearchIndex<T extends ToolInfo> {
  readonly #tools: readonly T[];
  readonly #terms = new Map<string, Term>();
  readonly #local: string[];

  constructor(tools: readonly T[], namespaceText?: (namespace: string) => string | undefined) {
    this.#tools = tools;
    this.#local = tools.map((tool) => squash(localName(tool.name)));
    const known = new Map<string, Term[]>();
    const termsOf = (chunk: string): Term[] => {
      let terms = known.get(chunk);
      if (!terms) {
        terms = words(chunk)
          .map(stem)
          .map((key) => {
            const term = this.#terms.get(key) ?? { tools: [], counts: [] };
            this.#terms.set(key, term);
            return term;
          });
        known.set(chunk, terms);
      }
      return terms;
    };
    const documents = tools.map(({ name, description, inputSchema, namespace }) =>
      [
        name,
        description,
        schemaText(inputSchema),
        namespace ? `${namespace} ${namespaceText?.(namespace) ?? ""}` : "",
      ].map((text) => chunks(text.slice(0, LIMITS.declarationChars)).flatMap(termsOf)),
    );
    const means = FIELDS.map(
      (_, field) => documents.reduce((sum, fields) => sum + (fields[field]?.length ?? 0), 0) / tools.length,
    );
    documents.forEach((fields, tool) => {
      fields.forEach((terms, field) => {
        const count = (FIELDS[field] ?? 0) / (0.25 + (0.75 * terms.length) / (means[field] ?? 1));
        for (const term of terms) {
          if (term.tools.at(-1) === tool) term.counts.push((term.counts.pop() ?? 0) + count);
          else {
            term.tools.push(tool);
            term.counts.push(count);
          }
        }
      });
    });
  }

  /** The best matches first. Tools that match no word are left out, and ties keep the catalog's order. */
  search(query: string, limit: number, accept: (tool: T) => boolean = () => true): T[] {
    const text = query.slice(0, LIMITS.queryChars).trim();
    const scores = new Float64Array(this.#tools.length);
    for (const key of new Set(words(text).map(stem))) {
      const { tools = [], counts = [] } = this.#terms.get(key) ?? {};
      const rarity = Math.log(1 + (scores.length - tools.length + 0.5) / (tools.length + 0.5));
      tools.forEach((tool, index) => {
        const count = counts[index] ?? 0;
        scores[tool] = (scores[tool] ?? 0) + (rarity * count) / (count + 1.2);
      });
    }
    const loose = squash(text);
    return this.#tools
      .map((tool, index) => {
        const named =
          tool.identifier === text ? 3 : tool.name === text ? 2 : loose && this.#local[index] === loose ? 1 : 0;
        return { tool, named, score: scores[index] ?? 0 };
      })
      .filter(({ tool, named, score }) => named + score > 0 && accept(tool))
      .sort((a, b) => b.named - a.named || b.score - a.score)
      .slice(0, limit)
      .map(({ tool }) => tool);
  }
}
