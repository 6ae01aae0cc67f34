import type { PolicyRule, RuntimeOptions } from "../../runtime/types.ts";
import type { Field } from "./field.ts";
import { refuseOtherKeys } from "./keys.ts";

export type Settings = Pick<RuntimeOptions, "policy" | "codemode" | "exec" | "keepMs">;

const HOUR_MS = 60 * 60 * 1000;

export function readSettings(root: Field): Settings {
  const codemode = root.get("codemode");
  refuseOtherKeys(codemode, ["mode", "inline_budget"]);
  const exec = root.get("exec");
  refuseOtherKeys(exec, ["yield_time_ms", "max_output_tokens"]);
  return {
    policy: root.get("policy").items().map(readRule),
    codemode: {
      mode: codemode.get("mode").given?.oneOf(["on", "only"]),
      inlineBudget: codemode.get("inline_budget").given?.integer(0, 1_000_000),
    },
    exec: {
      yieldTimeMs: exec.get("yield_time_ms").given?.integer(10_000, 600_000),
      maxOutputTokens: exec.get("max_output_tokens").given?.integer(1000, 50_000),
    },
    keepMs: readKeepMs(root),
  };
}

export function readKeepMs(root: Field): number | undefined {
  const hours = root.get("keep_hours").given?.integer(1, 100_000);
  return hours && hours * HOUR_MS;
}

function readRule(rule: Field): PolicyRule {
  refuseOtherKeys(rule, ["tool", "action"]);
  const tool = rule.get("tool").text().trim();
  if (tool === "") rule.get("tool").fail("needs a value");
  return { tool, action: rule.get("action").oneOf(["allow", "ask", "deny"]) };
}
