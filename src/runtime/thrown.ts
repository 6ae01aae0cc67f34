import { isObject } from "../catalog/schema/json-schema.ts";
import { messageOf } from "../errors.ts";
import { toJson } from "../json.ts";
import { LIMITS } from "../limits.ts";

const CAUSES = 3;

/**
 * What a tool threw, as a message. `fetch failed` and an AggregateError say nothing without their causes. Of an error
 * only messages are read, since the other fields of an HTTP client's error hold the request, with its credentials.
 */
export function describeThrown(thrown: unknown, depth = 0): string {
  if (!isObject(thrown)) return messageOf(thrown);
  try {
    const { message, cause, errors } = thrown;
    if (typeof message !== "string") return toJson(thrown, LIMITS.errorChars) as string;
    const causes = depth < CAUSES ? [cause ?? [], thrown instanceof AggregateError ? errors : []].flat() : [];
    const reasons = causes
      .filter((inner) => typeof inner === "string" || inner instanceof Error)
      .slice(0, CAUSES)
      .map((inner) => describeThrown(inner, depth + 1));
    return [message, reasons.filter((reason) => !message.includes(reason)).join("; ")].filter(Boolean).join(": ");
  } catch {
    return messageOf(thrown);
  }
}

/** A tool says by this code that its request went out and got no answer. */
export function isOutcomeUnknown(thrown: unknown): boolean {
  return thrown instanceof Error && "code" in thrown && thrown.code === "outcome_unknown";
}

/** HTTP clients put a response's status on their errors, and scripts tell a missing record from a failure by it. */
export function statusOf(thrown: unknown): { status?: number } {
  const status = thrown instanceof Error && "status" in thrown && thrown.status;
  return typeof status === "number" && Number.isInteger(status) ? { status } : {};
}
