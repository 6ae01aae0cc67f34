// The parts of reading a model's input that both dialects share.
import { isObject } from "../catalog/schema/json-schema.ts";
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

/** Reads `prefix` and a JSON object of integers from the first line. The line stays in the script, as a comment. */
export function readOptions<Key extends string>(
  { source, firstLine }: Code,
  prefix: string,
  ranges: Record<Key, Range>,
): Partial<Record<Key, number>> {
  const end = source.indexOf("\n", firstLine);
  const line = source.slice(firstLine, end < 0 ? undefined : end).trimStart();
  if (!line.startsWith(prefix)) return {};
  const valid = Object.entries<Range>(ranges).map(([key, range]) => `${key} (${describeRange(range)})`);
  const refuse = (problem: string): Refusal =>
    new Refusal(`The "${prefix}" line ${problem}. Its keys are ${valid.join(" and ")}.`);
  let options: unknown;
  try {
    options = JSON.parse(line.slice(prefix.length));
  } catch {
    throw refuse("must hold one JSON object, with quoted keys, and the script must start on the next line");
  }
  if (!isObject(options)) throw refuse(`must hold a JSON object, not ${shown(options)}`);
  const read: Partial<Record<Key, number>> = {};
  for (const [key, value] of Object.entries(options)) {
    if (!Object.hasOwn(ranges, key)) throw refuse(`has the unknown key ${shown(key)}`);
    if (value !== null && !isInRange(value, ranges[key as Key])) throw refuse(`has ${shown(value)} as ${key}`);
    read[key as Key] = (value as number | null) ?? undefined;
  }
  if (end < 0 || source.slice(end).trim() === "") throw refuse("must be followed by a script");
  return read;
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
