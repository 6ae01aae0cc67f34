/**
 * - `auth`: the key is missing, wrong or not entitled.
 * - `busy`: a rate limit or an overload.
 * - `unavailable`: a server error, no connection, or an answer that broke off.
 * - `overflow`: the request does not fit the model's context.
 * - `refused`: anything else that a repeat would not mend, such as an unknown model or a spent quota.
 */
export type FailureKind = "auth" | "busy" | "unavailable" | "overflow" | "refused";

/** A request to a model has failed. The message is for a person, says what to do, and holds no secret. */
export class ProviderFailure extends Error {
  override readonly name = "ProviderFailure";

  constructor(
    readonly kind: FailureKind,
    message: string,
    /** The wait that the provider has asked for. */
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}
