// Where a script's text names a tool. This only picks messages and decides when to wait, never what runs, so a pattern
// serves: it needs no parser, and takes TypeScript and broken scripts alike.

export interface Mention {
  name: string;
  /** What follows the name, as `.files.read` does in `tools.mcp.files.read()`, and `-sum` in `tools.get-sum()`. */
  path: string;
  /** Whether it is called or read into, which fails if there is no such tool. */
  isUse: boolean;
  fromLine: number;
  toLine: number;
}

const NAME = String.raw`[\p{ID_Continue}$]{1,200}`;
const MENTION = new RegExp(
  String.raw`\btools\b(?:\s{0,200}(?:\??\.\s{0,200}(${NAME})|\[(["'])([^"'\\\n]{1,200})\2\])((?:[.-]${NAME}){0,8})( ?\()?)?`,
  "gu",
);

/** `open`: the script also reaches for tools in ways that its text does not show. */
export function mentionsIn(source: string): { byName: Map<string, Mention[]>; open: boolean } {
  const byName = new Map<string, Mention[]>();
  let open = /\b(?:ALL_TOOLS|searchTools|describeTool|describeNamespace)\b/.test(source);
  let line = 1;
  let lineEnd = source.indexOf("\n");
  const lineAt = (index: number): number => {
    for (; lineEnd >= 0 && lineEnd < index; line++) lineEnd = source.indexOf("\n", lineEnd + 1);
    return line;
  };
  for (const match of source.matchAll(MENTION)) {
    const [text, member, , quoted, path = "", call] = match;
    const name = member ?? quoted;
    if (name === undefined) {
      open = true;
      continue;
    }
    const [fromLine, toLine] = [lineAt(match.index), lineAt(match.index + text.length)];
    if (!byName.has(name)) byName.set(name, []);
    byName.get(name)?.push({ name, path, isUse: call !== undefined || path !== "", fromLine, toLine });
  }
  return { byName, open };
}
