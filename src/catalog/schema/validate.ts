import type { StandardSchemaV1 } from "@standard-schema/spec";
import { messageOf } from "../../errors.ts";
import type { Schema } from "../tool.ts";
import { compileCheck } from "./ajv.ts";
import { explain } from "./explain.ts";
import { standardOf, toJsonSchema } from "./json-schema.ts";
import { type Normalized, normalize } from "./normalize.ts";
import { demand, keysOf, MAX_PROBLEMS, type Problem, pathOf, sentenceOf } from "./problem.ts";

export type Validation = { ok: true; value: unknown } | { ok: false; problems: string[] };

type Validator = (args: unknown) => Validation | Promise<Validation>;

/**
 * Compiles a tool's check of its arguments. It is synchronous unless the schema is not, and neither throws nor
 * rejects. A part of a JSON Schema that is broken or past the limits accepts anything.
 */
export function compileValidator(schema: Schema | undefined): Validator {
  const standard = standardOf(schema);
  if (standard) return standardValidator(standard, schema);
  const rules = rulesOf(schema);
  if (!rules) return (value) => ({ ok: true, value });
  const check = compileCheck(rules);
  return (value) => {
    const verdict = check(value);
    if (verdict === "passes") return { ok: true, value };
    const problems = tryToExplain(rules, value);
    if (problems?.length) return refusal(problems);
    if (verdict !== "undecided") return refusal([verdict]);
    return problems ? { ok: true, value } : refusal([demand(() => "are nested too deeply to be checked")]);
  };
}

function rulesOf(schema: Schema | undefined): Normalized | undefined {
  try {
    const json = toJsonSchema(schema, "input");
    return json === undefined ? undefined : normalize(json);
  } catch {
    // A host's own schema object can have a getter that throws.
    return undefined;
  }
}

/** Undefined if the value is nested deeper than the stack allows. */
function tryToExplain(rules: Normalized, value: unknown): Problem[] | undefined {
  try {
    return explain(rules, value);
  } catch {
    return undefined;
  }
}

function refusal(problems: readonly Problem[]): Validation {
  return { ok: false, problems: [...new Set(problems.map(sentenceOf))].slice(0, MAX_PROBLEMS) };
}

/** Stock messages that name no fix. A message that the schema's author wrote is always kept. */
const VAGUE = /^(Invalid (input|option|type)(: [eE]xpected|$)|Unrecognized keys?:)/;

function standardValidator(standard: StandardSchemaV1.Props, schema: Schema | undefined): Validator {
  let rules: Normalized | undefined;
  const settle = (result: StandardSchemaV1.Result<unknown>, args: unknown): Validation => {
    if (!result.issues) return { ok: true, value: result.value };
    rules ??= rulesOf(schema);
    const explained = (rules && tryToExplain(rules, args)) ?? [];
    const problems = result.issues.slice(0, MAX_PROBLEMS).flatMap(({ message, path = [] }): Problem[] => {
      const steps = Array.from(path, (step) => (typeof step === "object" ? step.key : step));
      const keys = steps.map((key) => (typeof key === "number" ? key : String(key)));
      const aboutKeys = message.startsWith("Unrecognized");
      const better = explained.filter((problem) => {
        const at = keysOf(problem.path);
        const within = keys.every((key, index) => key === at[index]);
        return within && (!aboutKeys || (problem.kind === "unknown" && at.length === keys.length));
      });
      if (better.length > 0 && VAGUE.test(message)) return better;
      return [{ path: pathOf(keys), kind: "other", say: (field) => (field ? `${field}: ${message}` : message) }];
    });
    return refusal(problems.length > 0 ? problems : [demand(() => "do not match the schema")]);
  };
  const failure = (thrown: unknown): Validation =>
    refusal([demand(() => `could not be checked: ${messageOf(thrown)}`)]);
  return (args) => {
    try {
      const result = standard.validate(args);
      if (!("then" in result)) return settle(result, args);
      return Promise.resolve(result)
        .then((settled) => settle(settled, args))
        .catch(failure);
    } catch (thrown) {
      return failure(thrown);
    }
  };
}
