import { createRequire } from "node:module";
import type { ErrorObject, ValidateFunction } from "ajv";
import { LIMITS } from "../../limits.ts";
import { compilePattern, type Normalized } from "./normalize.ts";
import { demand, type Problem, pathOf, unknownField } from "./problem.ts";
import { countValues, firstDuplicate, MULTIPLE_PRECISION } from "./values.ts";

/** Ajv nests its code a level for each field, so a larger schema takes seconds to compile or overflows the stack. */
const MAX_COMPILED_SIZE = LIMITS.schemaNodes / 10;
const STEPS_PER_VALUE = 32;

/** `undecided`: Ajv could not compile the schema, or could not finish with this value. */
type Verdict = "passes" | "undecided" | Problem;

/** Compiles the check that every call goes through. */
export function compileCheck({ root, targets, size }: Normalized): (value: unknown) => Verdict {
  if (size > MAX_COMPILED_SIZE) return () => "undecided";
  const { Ajv2020 }: typeof import("ajv/dist/2020.js") = createRequire(import.meta.url)("ajv/dist/2020.js");
  // An instance keeps all that it compiles, so each check has its own. Without meta-schemas it is cheap.
  const ajv = new Ajv2020({
    meta: false,
    validateSchema: false,
    strict: false,
    strictNumbers: true,
    logger: false,
    ownProperties: true,
    inlineRefs: false,
    multipleOfPrecision: MULTIPLE_PRECISION,
    code: {
      optimize: false,
      regExp: Object.assign((pattern: string) => compilePattern(pattern) as RegExp, { code: "compilePattern" }),
    },
  });
  // Ajv's own compares every pair of items.
  ajv.removeKeyword("uniqueItems").addKeyword({
    keyword: "uniqueItems",
    type: "array",
    schema: false,
    errors: false,
    validate: (items: unknown[]) => firstDuplicate(items) < 0,
  });

  // References under unions can take exponential time, so a check may follow only as many as its value explains.
  let stepsLeft = 0;
  let uncounted: unknown;
  const step = (): true => {
    if (--stepsLeft > 0) return true;
    if (uncounted === undefined) throw new RangeError("too many steps");
    stepsLeft = countValues(uncounted) * STEPS_PER_VALUE;
    uncounted = undefined;
    return true;
  };
  ajv.addKeyword({ keyword: "step", schema: false, errors: false, before: "$ref", validate: step });

  let validate: ValidateFunction;
  try {
    const $defs = Object.fromEntries([...targets.values()].map((rule, index) => [index, { ...rule, step: true }]));
    validate = ajv.compile({ ...root, $defs });
  } catch {
    return () => "undecided";
  }
  return (value) => {
    stepsLeft = LIMITS.schemaNodes;
    uncounted = value;
    try {
      if (validate(value)) return "passes";
      const problem = problemOf(validate.errors?.[0]);
      validate.errors = null;
      return problem;
    } catch {
      return "undecided";
    } finally {
      uncounted = undefined;
    }
  };
}

function problemOf(error: ErrorObject | undefined): Problem {
  const steps = error?.instancePath.split("/").slice(1) ?? [];
  const keys = steps.map((key) => (/^\d+$/.test(key) ? Number(key) : key.replaceAll("~1", "/").replaceAll("~0", "~")));
  const stray: unknown = error?.params.unevaluatedProperty;
  const words = error?.message?.replace("NOT", "not") ?? "must match the schema";
  return {
    ...(typeof stray === "string" ? unknownField(stray, () => [], {}) : demand(() => words)),
    path: pathOf(keys),
  };
}
