import { expect, test } from "vitest";
import { z } from "zod";
import { start } from "../../test/fixtures/runtime.ts";

const id = { type: "string" };
const schema = { type: "object", properties: { id }, required: ["id"] };
const open = (fields) => start({ tools: [{ name: "get", execute: () => 1, ...fields }] });

test.each([
  [{ parameters: schema }, '"parameters", which is not read. Name it "inputSchema"'],
  [{ parameters: z.object({}) }, 'Name it "inputSchema"'],
  [{ parameters: { id: z.string() } }, 'Name it "inputSchema"'],
  [{ input_schema: schema }, 'Name it "inputSchema"'],
  [{ schema }, 'Name it "inputSchema"'],
  [{ inputShema: schema }, 'Name it "inputSchema"'],
  [{ output_schema: schema }, 'Name it "outputSchema"'],
  [{ readonly: true }, 'Name it "readOnly"'],
  [{ read_only: true }, 'Name it "readOnly"'],
  [{ readOnlyHint: true }, 'Name it "readOnly"'],
  [{ exposre: "hidden" }, 'Name it "exposure"'],
  [{ descripton: "Gets." }, 'Name it "description"'],
  [{ inputSchema: { id: z.string() } }, "inputSchema that is a bare shape. Wrap it, as in z.object("],
  [{ inputSchema: { type: z.string() } }, "bare shape"],
  [{ outputSchema: { id: z.string() } }, "outputSchema that is a bare shape"],
  [{ inputSchema: { type: "object", properties: { id: z.string() } } }, "Use one kind"],
  [{ inputSchema: { id, description: id } }, "lists only properties"],
  [{ inputSchema: { id: "string" } }, "lists only properties"],
  [{ inputSchema: { name: "get", parameters: schema } }, 'Pass its "parameters"'],
  [{ inputSchema: { jsonSchema: schema } }, 'Pass its "jsonSchema"'],
  [{ inputSchema: JSON.stringify(schema) }, "is JSON text"],
  [{ inputSchema: { safeParse() {} } }, "is not a Standard Schema"],
  [{ inputSchema: () => schema }, "is a function"],
  [{ inputSchema: Promise.resolve(schema) }, "is a promise"],
])("mistaken tool %# is refused with the fix", async (fields, fix) => {
  await expect(open(fields)).rejects.toMatchObject({ code: "invalid_tool", message: expect.stringContaining(fix) });
});

test.each([
  { title: "Get", annotations: { readOnlyHint: true }, _meta: {} },
  { inputSchema: schema, parameters: schema },
  { schema: "public", parameters: undefined, params: { limit: 7 } },
  { inputSchema: {} },
  { inputSchema: { properties: { type: id } } },
  { inputSchema: { additionalProperties: id } },
  { inputSchema: { type: ["object", "null"] } },
  { inputSchema: { $ref: "#/nowhere" } },
])("harmless tool %# is accepted", async (fields) => {
  expect((await (await open(fields)).run(`return tools.get({ id: "a" })`)).body).toBe("1");
});

test("a class keeps its own fields, unless one holds the schema", async () => {
  class Query {
    name = "query";
    schema = { users: ["id"] };
    params = { limit: 7 };
    execute() {
      return this.params.limit;
    }
  }
  expect((await (await start({ tools: [new Query()] })).run("return tools.query()")).body).toBe("7");
  await expect(start({ tools: [Object.assign(new Query(), { schema })] })).rejects.toThrow('Name it "inputSchema"');
});
