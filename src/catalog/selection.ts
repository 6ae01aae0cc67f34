/** Which tools a conversation has. It is plain JSON, and is stored with the conversation. */
export interface Selection {
  /** Names and `*` patterns. */
  readonly include: readonly string[];
  /** Names and patterns that are out whatever else holds. */
  readonly exclude: readonly string[];
}
