// The parts of reading a model's input that both dialects share.
import { isObject } from "../catalog/schema/json-schema.ts";
import type { Resume } from "../cells/journal.ts";
import { messageOf } from "../errors.ts";
import { toJson } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { Refusal } from "./dialect.ts";
import { shown } from "./text.ts";

export interface Code {
  source: string;
  inputs: string | undefined;
  /** Where the line that may hold options starts. */
  firstLine: number;
}

export type Range = readonly [min: number, max: number];

const RESUME_KEYS = "resume (the id of an earlier cell) and allow_repeat (with resume, a list of tool names)";

/** Takes `{code, inputs}` or a bare string. */
export function readCode(input: unknown, tool: string): Code {
  const { code, inputs } = isObject(input) ? input : { code: input, inputs: undefined };
  if (typeof code !== "string") throw new Refusal(`${tool} needs "code", a string of JavaScript.`);
  if (code.length > LIMITS.sourceChars) {
    throw new Refusal(
      `The script has ${code.length} characters; the limit is ${LIMITS.sourceChars}. Pass large data in "inputs".`,
    );
  }
  const { source, firstLine } = dropFence(code.replace(/^\ufeff/, ""));
  if (source.trim() === "") throw new Refusal(`${tool} got no code. Send a script.`);
  return { source, firstLine, inputs: readInputs(inputs) };
}

function readInputs(inputs: unknown): string | undefined {
  if (inputs === undefined || inputs === null) return undefined;
  if (!isObject(inputs)) throw new Refusal(`"inputs" must be an object, not ${shown(inputs)}.`);
  try {
    return toJson(inputs, LIMITS.inputsChars);
  } catch (error) {
    throw new Refusal(`"inputs" cannot be used: ${messageOf(error)}.`);
  }
}

/** The fence's opening line stays as an empty one, so that line numbers hold. */
function dropFence(code: string): { source: string; firstLine: number } {
  const text = code.trim();
  const [opening, fence = ""] = /^(`{3,}|~{3,})(?:[^`\n]*\n|(?:[jt]s|javascript|typescript) )?/.exec(text) ?? [];
  if (!opening || !text.endsWith(fence) || text.length < opening.length + fence.length) {
    return { source: code, firstLine: 0 };
  }
  const lines = code.slice(0, code.indexOf(fence) + opening.length).replace(/[^\n]/g, "");
  return { source: lines + text.slice(opening.length, -fence.length), firstLine: lines.length };
}

/** Reads `prefix` and a JSON object from the first line: those integers, and the keys of a resume. The line stays, as a comment. */
export function readOptions<Key extends string>(
  { source, firstLine }: Code,
  prefix: string,
  ranges: Record<Key, Range>,
): Partial<Record<Key, number>> & { resume?: Resume } {
  const end = source.indexOf("\n", firstLine);
  const line = source.slice(firstLine, end < 0 ? undefined : end).trimStart();
  if (!line.startsWith(prefix)) return {};
  const valid = Object.entries<Range>(ranges).map(([key, range]) => `${key} (${describeRange(range)})`);
  const refuse = (problem: string): Refusal =>
    new Refusal(`The "${prefix}" line ${problem}. Its keys are ${valid.join(", ")}, ${RESUME_KEYS}.`);
  let options: unknown;
  try {
    options = JSON.parse(line.slice(prefix.length));
  } catch {
    throw refuse("must hold one JSON object, with quoted keys, and the script must start on the next line");
  }
  if (!isObject(options)) throw refuse(`must hold a JSON object, not ${shown(options)}`);
  const read: Partial<Record<Key, number>> = {};
  const { resume: from = null, allow_repeat: allowed = null, ...integers } = options;
  for (const [key, value] of Object.entries(integers)) {
    if (!Object.hasOwn(ranges, key)) throw refuse(`has the unknown key ${shown(key)}`);
    if (value !== null && !isInRange(value, ranges[key as Key])) throw refuse(`has ${shown(value)} as ${key}`);
    read[key as Key] = (value as number | null) ?? undefined;
  }
  if (end < 0 || source.slice(end).trim() === "") throw refuse("must be followed by a script");
  if (from === null && allowed !== null) throw refuse("has allow_repeat without resume");
  if (from === null) return read;
  if (typeof from !== "string" || !/^\w{1,40}$/.test(from)) throw refuse(`has ${shown(from)} as resume`);
  const allowRepeat = [allowed ?? []].flat();
  if (!allowRepeat.every((name) => typeof name === "string")) throw refuse(`has ${shown(allowed)} as allow_repeat`);
  return { ...read, resume: { from, allowRepeat } };
}

/** An optional integer argument of a tool. */
export function readInteger(value: unknown, name: string, range: Range): number | undefined {
  if (value === undefined || value === null) return undefined;
  if (isInRange(value, range)) return value;
  throw new Refusal(`${name} must be ${describeRange(range)}, not ${shown(value)}.`);
}

function isInRange(value: unknown, [min, max]: Range): value is number {
  return Number.isSafeInteger(value) && (value as number) >= min && (value as number) <= max;
}

function describeRange([min, max]: Range): string {
  return `an integer from ${min}${max === Infinity ? "" : ` to ${max}`}`;
}
