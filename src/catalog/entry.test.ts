import { expect, test } from "vitest";
import { CatalogTool } from "./entry.ts";

test("types in capitals are declared and checked", () => {
  const properties = { tags: { type: "ARRAY", items: { type: "STRING" } } };
  const tool = new CatalogTool(
    { name: "tag", inputSchema: { type: "OBJECT", properties }, execute() {} },
    "tag",
    "tag",
  );
  expect(tool.doc).toContain("{ tags?: string[] }");
  expect(tool.validate({ tags: [1] })).toEqual({ ok: false, problems: [expect.stringContaining("must be a string")] });
});
