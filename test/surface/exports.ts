// What the package's entry points export, with the types that those name, as one line for each member.
import { join } from "node:path";
import ts from "typescript";
import build from "../../tsdown.config.ts";
import { ROOT } from "../fixtures/servers.ts";

const printer = ts.createPrinter({ removeComments: true });
const isInternal = (node) => ts.getJSDocTags(node).some(({ tagName }) => tagName.text === "internal");
const print = (node) =>
  printer
    .printNode(ts.EmitHint.Unspecified, node, node.getSourceFile())
    .replace(/\s+/g, " ")
    .replace(/^export |;$/g, "");

export function exportsOf(entries: string[]) {
  const files = entries.map((entry) => join(ROOT, build[0].entry[entry === "." ? "index" : entry.slice(2)]));
  const options = { module: ts.ModuleKind.NodeNext, noLib: true, types: [] };
  // The types of other packages are not followed, and reading them would take most of the time.
  const fileExists = (path) => path.startsWith(join(ROOT, "src")) && ts.sys.fileExists(path);
  const program = ts.createProgram(files, options, { ...ts.createCompilerHost(options), fileExists });
  const checker = program.getTypeChecker();
  const lines = [];
  const declarations = new Set();

  const reach = (symbol) => {
    const target = symbol?.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
    for (const node of target?.declarations ?? []) {
      if (!node.getSourceFile().isDeclarationFile && !ts.isTypeParameterDeclaration(node)) declarations.add(node);
    }
  };
  const show = (node) => {
    const visit = (part) => {
      const name = ts.isExpressionWithTypeArguments(part) ? part.expression : (part.typeName ?? part.exprName);
      if (name) reach(checker.getSymbolAtLocation(name));
      ts.forEachChild(part, visit);
    };
    visit(node);
    return print(node);
  };

  for (const [index, file] of files.entries()) {
    for (const symbol of checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))) {
      lines.push(`${join("toolcell", entries[index])} exports ${symbol.name}`);
      reach(symbol);
    }
  }
  for (const node of declarations) {
    const name = node.name.text;
    if (ts.isFunctionDeclaration(node)) {
      lines.push(`${name}(${node.parameters.map(show).join(", ")}): ${show(node.type)}`);
    } else if (node.members) {
      for (const clause of node.heritageClauses ?? []) lines.push(`${name} ${show(clause).trim()}`);
      for (const member of node.members) {
        if (!isInternal(member) && !member.body)
          lines.push(`${name}.${show(member).replace(/^(override )?readonly /, "")}`);
      }
    } else if (node.type && ts.isUnionTypeNode(node.type)) {
      for (const member of node.type.types) lines.push(`type ${name} has ${show(member)}`);
    } else if (node.initializer?.expression?.elements) {
      for (const element of node.initializer.expression.elements) lines.push(`${name} has ${show(element)}`);
    } else {
      lines.push(show(node));
    }
  }
  return lines;
}
