const OPTIONS = /^\s*\/\/ @(?:options|exec):(.*)\n?/;

/** A script has one options line, so the other options of one that it has already stay in the new line. */
export function withResume(code: string, line: string): string {
  return withOptions(code, line.slice(0, line.indexOf(":") + 1), optionsOf(line));
}

export function withoutResume(code: string): string {
  return withOptions(code, code.slice(0, code.indexOf(":") + 1).trim(), {});
}

/** The id of the cell that the script resumes. */
export function resumedBy(code: string): unknown {
  return optionsOf(code)?.resume;
}

function withOptions(code: string, prefix: string, added: object | undefined): string {
  const own = optionsOf(code);
  const { resume: _resume, allow_repeat: _repeat, fresh: _fresh, ...others } = own ?? {};
  const pairs = Object.entries({ ...others, ...added }).map((pair) =>
    pair.map((part) => JSON.stringify(part)).join(": "),
  );
  const body = own ? code.replace(OPTIONS, "") : code;
  return pairs.length > 0 ? `${prefix} {${pairs.join(", ")}}\n${body}` : body;
}

function optionsOf(code: string): Record<string, unknown> | undefined {
  try {
    return { ...JSON.parse(OPTIONS.exec(code)?.[1] ?? "") };
  } catch {
    return undefined;
  }
}
