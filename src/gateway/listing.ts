// The tools that a client is offered.
import { isSpecType, type Tool, type ToolAnnotations } from "@modelcontextprotocol/server";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/server/validators/ajv";
import type { Catalog } from "../catalog/catalog.ts";
import type { CatalogTool } from "../catalog/entry.ts";
import { isObject, shortJson } from "../catalog/schema/json-schema.ts";
import type { ToolDeclaration } from "../dialects/dialect.ts";
import { LIMITS } from "../limits.ts";
import type { Host } from "./line.ts";

/** A script can do whatever its tools can, and a server may add one at any time. */
const RUNS_SCRIPTS: ToolAnnotations = {
  readOnlyHint: false,
  destructiveHint: true,
  idempotentHint: false,
  openWorldHint: true,
};

const OWN: Record<string, Pick<Tool, "title" | "annotations">> = {
  exec: { title: "Run a script", annotations: RUNS_SCRIPTS },
  codemode: { title: "Run a script", annotations: RUNS_SCRIPTS },
  // It starts nothing, but it consumes output, which comes from anywhere, and it can stop a script.
  wait: { title: "Wait for a script", annotations: { ...RUNS_SCRIPTS, destructiveHint: false } },
  tool_search: { title: "Find tools", annotations: { readOnlyHint: true, openWorldHint: false } },
};

const extras = new WeakMap<object, Partial<Tool>>();

/** `activated` has the tools that `tool_search` has loaded. */
export function listTools({ dialect, services }: Host, catalog: Catalog, activated: readonly string[]): Tool[] {
  return dialect.declare(catalog, services.settings, activated).map((declaration) => {
    if (dialect.ownTools.includes(declaration.name)) return { ...declaration, ...OWN[declaration.name] } as Tool;
    return directTool(declaration, catalog.findDirect(declaration.name) as CatalogTool);
  });
}

/** A client refuses the whole list for one field that it cannot read, so such a field is left out. */
function directTool({ name, description, inputSchema }: ToolDeclaration, tool: CatalogTool): Tool {
  const bare = { name, description, inputSchema: { type: "object" } } as const;
  const readable = (fields: object): Partial<Tool> =>
    Object.fromEntries(
      Object.entries(fields).filter(
        ([key, value]) => value !== undefined && isSpecType.Tool({ ...bare, [key]: value }),
      ),
    );
  const { source } = tool;
  if (!extras.has(source)) {
    const { title, readOnly, annotations = readOnly ? { readOnlyHint: true } : undefined } = source;
    extras.set(source, readable({ title, annotations, outputSchema: outputSchemaOf(tool) }));
  }
  return { ...bare, ...(hasObjectProperties(inputSchema) && readable({ inputSchema })), ...extras.get(source) };
}

/** Only an MCP server's results have the structured content that it promises. Clients compile it as they list. */
function outputSchemaOf({ resultKind, source: { outputSchema: schema } }: CatalogTool): object | undefined {
  if (resultKind !== "mcp" || !isObject(schema) || schema.type !== "object") return undefined;
  if (!hasObjectProperties(schema) || !shortJson(schema, LIMITS.configBytes)) return undefined;
  try {
    new AjvJsonSchemaValidator().getValidator(schema);
    return schema;
  } catch {
    return undefined;
  }
}

/** JSON Schema also allows `true` for a property, which the clients of older revisions refuse. */
function hasObjectProperties({ properties = {} }: Record<string, unknown>): boolean {
  return isObject(properties) && Object.values(properties).every(isObject);
}
