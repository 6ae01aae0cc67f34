// From the rules that a person writes to a Selection. `selector.ts` applies one to a catalog.
import { ToolcellError } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import type { Catalog } from "./catalog.ts";
import { isPattern, matches } from "./pattern.ts";
import { clip } from "./schema/json-schema.ts";
import { nearNames } from "./search/near-names.ts";
import { mayMatchIn, spellingsOf } from "./selector.ts";

/** `auto`: the conversation has the tool only while other tools need it. */
export type Switch = "on" | "off" | "auto";

/** Which tools a conversation has. It is plain JSON, and is stored with the conversation. */
export interface Selection {
  /** The names and `*` patterns that replace the built-in default, if any do. */
  readonly only: readonly string[] | null;
  /** Exact names that are selected, and not deferred. */
  readonly named: readonly string[];
  /** Names and patterns that are out whatever else holds. */
  readonly exclude: readonly string[];
  /** Names and patterns to defer. */
  readonly deferred: readonly string[];
  readonly codemode: Switch;
  readonly toolSearch: Switch;
}

export interface Rules {
  /** The profile's `tools.default`. */
  defaults?: readonly string[] | undefined;
  /** The text of `--tools`. */
  tools?: string | undefined;
  /** The text of `--exclude-tools`. */
  exclude?: string | undefined;
  /** The profile's `tools.deferred`. */
  deferred?: readonly string[] | undefined;
}

const OWN_TOOLS = ["codemode", "tool_search"];

/**
 * Throws a ToolcellError that names the fix for a bad rule.
 *
 * @example select({ tools: "+codemode,-bash", exclude: "mcp__db__drop_*" })
 */
export function select({ defaults, tools, exclude = "", deferred = [] }: Rules = {}): Selection {
  let only: readonly string[] | null = null;
  // The last edit of each name: whether it is in.
  const edits = new Map<string, boolean>();
  const lists = [
    defaults && checked("tools.default", defaults, selectingProblem),
    tools !== undefined && checked("--tools", rulesIn(tools), selectingProblem),
  ];
  for (const rules of lists) {
    if (!rules) continue;
    if (!rules.some(isEdit)) {
      only = rules;
      edits.clear();
    }
    for (const rule of rules) if (!isPattern(rule)) edits.set(isEdit(rule) ? rule.slice(1) : rule, rule[0] !== "-");
  }
  const excluded = checked("--exclude-tools", rulesIn(exclude), listingProblem);
  const switchOf = (name: string): Switch => {
    if (edits.get(name) === false || excluded.some((rule) => matches(rule, name))) return "off";
    return edits.get(name) || only?.some((rule) => matches(rule, name)) ? "on" : "auto";
  };
  const edited = (isIn: boolean): string[] => [...edits.keys()].filter((name) => edits.get(name) === isIn);
  return {
    only: only && tidy(only),
    named: tidy(edited(true)),
    exclude: tidy([...edited(false), ...excluded]),
    deferred: tidy(checked("tools.deferred", deferred, listingProblem)),
    codemode: switchOf("codemode"),
    toolSearch: switchOf("tool_search"),
  };
}

/** The same selection, but for `codemode`. */
export function withCodemode(selection: Selection, isOn: boolean): Selection {
  return { ...selection, codemode: isOn ? "on" : "off" };
}

/**
 * A warning for each rule that matches no tool of a catalog that no selection has narrowed. A rule is given the benefit
 * of the doubt if it could be about a server that has failed or has not connected yet.
 */
export function unmatchedRules({ only, named, exclude, deferred }: Selection, catalog: Catalog): string[] {
  const known = [...OWN_TOOLS, ...catalog.all.flatMap(spellingsOf)];
  const offered = [...OWN_TOOLS, ...catalog.offered.flatMap(spellingsOf)];
  const selecting = new Set([...(only ?? []), ...named]);
  const unknown = catalog.groups.filter(({ state }) => state.kind !== "ready");
  return [...new Set([...selecting, ...exclude, ...deferred])].flatMap((rule) => {
    const isAmong = (names: readonly string[]): boolean => names.some((name) => matches(rule, name));
    if (isAmong(selecting.has(rule) ? offered : known) || unknown.some((group) => mayMatchIn(group, rule))) return [];
    if (isAmong(known)) return `The tool rule ${quoted(rule)} matches only tools that are hidden or denied.`;
    const warning = `The tool rule ${quoted(rule)} matches no tool.`;
    if (rule === "exec" || rule === "wait") return `${warning} exec and wait come with a provider's code_mode.`;
    const near = nearNames(rule, [...OWN_TOOLS, ...catalog.offered.map(({ name }) => name)]);
    return near.length > 0 ? `${warning} Did you mean ${near.map(quoted).join(" or ")}?` : warning;
  });
}

export function rulesIn(text: string): string[] {
  return text.split(/[\s,]+/).filter((rule) => rule !== "");
}

/** What is wrong with a rule, as the end of a sentence about its list. `first` is the first rule of that list. */
export type RuleCheck = (rule: string, first: string) => string | undefined;

export const selectingProblem: RuleCheck = (rule, first) => {
  if (isEdit(rule) !== isEdit(first)) {
    return `mixes two forms, in ${quoted(first)} and ${quoted(rule)}. Either list all tools, as in read,grep,codemode, or put + or - before each, as in +codemode,-bash`;
  }
  if (!isEdit(rule)) return undefined;
  if (rule.length === 1 || isEdit(rule.slice(1))) {
    return `has ${quoted(rule)}. Put one + or - right before a name, as in +codemode`;
  }
  if (!isPattern(rule)) return undefined;
  const fix = rule[0] === "-" ? "give it to --exclude-tools, or list" : "list";
  return `has ${quoted(rule)}, but + and - take exact names. To use a pattern, ${fix} the tools that you want without + or -`;
};

export const listingProblem: RuleCheck = (rule) =>
  isEdit(rule) ? `has ${quoted(rule)}. Give names and patterns without + or -` : undefined;

function checked(where: string, rules: readonly string[], problemOf: RuleCheck): readonly string[] {
  if (rules.length > LIMITS.toolRules) {
    const problem = `has ${rules.length} rules, and the limit is ${LIMITS.toolRules}. Use patterns, such as mcp__files__*`;
    throw new ToolcellError("invalid_option", `${where} ${problem}.`);
  }
  for (const rule of rules) {
    const problem = problemOf(rule, rules[0] as string);
    if (problem) throw new ToolcellError("invalid_option", `${where} ${problem}.`);
  }
  return rules;
}

function isEdit(rule: string): boolean {
  return rule[0] === "+" || rule[0] === "-";
}

/** Selections that differ only in the order of their rules are equal, and so share a catalog. */
function tidy(rules: readonly string[]): string[] {
  return [...new Set(rules)].filter((rule) => !OWN_TOOLS.includes(rule)).sort();
}

function quoted(rule: string): string {
  return JSON.stringify(clip(rule, 100));
}
