// What became of a request, as far as a link can tell. Whether a call may be sent again rests on these alone.
// Each message is a clause about the server, as in "it cannot be reached", and may still hold secrets.

/** The request did not run, and the link is of no more use. */
export class NotSentError extends Error {}

/** The server is well, but no longer knows the session. */
export class SessionLostError extends NotSentError {}

/** What a server says in `WWW-Authenticate`. */
export interface Challenge {
  scope?: string;
  resourceMetadataUrl?: URL;
}

/** The server, or the issuer of its tokens, does not let the request through. A new link fares no better. */
export class AuthError extends NotSentError {
  constructor(
    message: string,
    readonly challenge: Challenge = {},
  ) {
    super(message);
  }
}

/** The server turned down this one request without running it. */
export class RefusedError extends Error {
  constructor(
    message: string,
    readonly status = 0,
  ) {
    super(message);
  }
}

/** The request went out, and may have run. */
export class NoAnswerError extends Error {}

/** The server let its time run out. It may still be at work. */
export class SilenceError extends Error {}

/** An answer came that is malformed or too large. Asking again would bring the same. */
export class UnreadableError extends Error {}

/** Stands for an `UnreadableError` where a link has to report one as a JSON-RPC error. No server has reason to use it. */
export const UNREADABLE = -1_000_032;
