import type { Transport } from "@modelcontextprotocol/client";

/** A transport that can say what went wrong with it. `close` resolves once nothing of it is left running. */
export interface Link extends Transport {
  /** Why the other side ended the link, if it did. Free of secrets. */
  readonly failure: string | undefined;
  /** The last that the server said outside the protocol, as a clause for a message. Bounded, and free of secrets. */
  diagnostics(): string | undefined;
}
