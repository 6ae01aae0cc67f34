// For tests and benchmarks: the TypeScript compiler as the judge of a declaration.
import ts from "typescript";

const OPTIONS: ts.CompilerOptions = { strict: true, noEmit: true, types: [], lib: ["lib.es2020.d.ts"] };
const libraries = new Map<string, ts.SourceFile | undefined>();

/** A program of the given texts, by file name. */
export function compile(files: Record<string, string>): ts.Program {
  const host = ts.createCompilerHost(OPTIONS);
  const fromDisk = host.getSourceFile;
  host.getSourceFile = (name, version) => {
    if (files[name] !== undefined) return ts.createSourceFile(name, files[name], version);
    if (!libraries.has(name)) libraries.set(name, fromDisk(name, version));
    return libraries.get(name);
  };
  return ts.createProgram(Object.keys(files), OPTIONS, host);
}

/** What `tsc --strict` says of the given texts, each with the line that it is about. */
export function compilerErrors(files: Record<string, string>): string[] {
  const program = compile(files);
  return Object.keys(files).flatMap((name) => {
    const file = program.getSourceFile(name) as ts.SourceFile;
    const diagnostics = [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)];
    return diagnostics.map(({ messageText, start = 0 }) => {
      const line = file.text.split("\n")[file.getLineAndCharacterOfPosition(start).line];
      return `${ts.flattenDiagnosticMessageText(messageText, " ")} In: ${line}`;
    });
  });
}
