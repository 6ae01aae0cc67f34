import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { launch, workspace } from "../../test/fixtures/cli.ts";
import { fixture, processWatch, ROOT, reference } from "../../test/fixtures/servers.ts";

const profile = (config, files = {}) => workspace({ "config.yaml": config, ...files });

test("the list has a row for each tool that a script can call, and names a server that failed", async () => {
  const { env, running } = processWatch();
  const { code, stdout, stderr } = await profile({
    mcpServers: { s: { ...fixture("stubborn"), env, toolExposure: { "h*": "hidden" } }, dead: fixture("crash") },
    policy: [{ tool: "*__die", action: "deny" }],
  }).toolcell(["tools"]);

  expect(code).toBe(0);
  expect(stdout).toMatch(/^mcp__s__echo +The echo tool$/m);
  expect(stdout).toMatch(/^mcp__s__write +\[asks\] Keep a \\u001b\]0;title\\u0007record$/m);
  expect(stdout).toMatch(/^mcp__s__add_note$/m);
  expect(stdout).not.toMatch(/hang|die/);
  expect(stderr).toContain('The MCP server "dead" failed');
  expect(running()).toEqual([]);
});

test("a query gives the best tools first, with their signatures", async () => {
  const { inProcess } = profile({ mcpServers: { files: reference("filesystem", ".") } });
  const [hit, miss] = await Promise.all([inProcess(["tools", "renaming", "files"]), inProcess(["tools", "zebra"])]);
  expect(hit.stdout).toMatch(/^tools\.mcp__files__move_file\(args: \{ source: string; destination: string \}\)/);
  expect(miss).toEqual({ code: 0, stdout: "", stderr: expect.stringContaining('No tool matches "zebra"') });
});

test("with no servers, it says where they would be", async () => {
  const { inProcess, folder } = workspace();
  expect((await inProcess(["tools"])).stderr).toContain(`no MCP servers in ${join(folder, "config.yaml")}`);
});

test("with --types, tsc accepts a script that runs, and finds the mistakes in another", async () => {
  const mcpServers = {
    files: reference("filesystem", "."),
    memory: reference("memory"),
    everything: reference("everything"),
    odd: fixture("odd"),
  };
  const compilerOptions = { strict: true, noEmit: true, checkJs: true, types: [], target: "es2023", module: "es2022" };
  const { folder, inProcess } = profile(
    { mcpServers },
    {
      "tsconfig.json": { compilerOptions: { ...compilerOptions, moduleDetection: "force", skipDefaultLibCheck: true } },
      "good.ts": `const file = await tools.mcp__files__read_text_file({ path: inputs.path, head: 1 });
        const first: string = file.data.content;
        const hits = await searchTools("sum", { limit: 1 });
        store("first", first);
        console.log(new URL("file:///a").pathname, hits[0].name, ALL_TOOLS.length);
        image((await tools.mcp__everything__get_tiny_image()).content[1]);
        text(file.text.length);`,
      "bad.js": `await tools.mcp__files__read_fil({ path: "a" });
        await tools.mcp__everything__get_sum({ a: 1, b: "2" });
        (await tools.mcp__memory__read_graph()).data.entitys;`,
    },
  );
  writeFileSync(join(folder, "tools.d.ts"), (await inProcess(["tools", "--types"])).stdout);

  const tsc = launch(process.execPath, [join(ROOT, "node_modules/typescript/bin/tsc")], { cwd: folder });
  const places = (await tsc.ended).stdout.match(/^\S+\(\d+/gm);

  expect(places).toEqual(["bad.js(1", "bad.js(2", "bad.js(3"]);
  expect(await inProcess(["run", "good.ts", "--input", "path=bad.js"])).toMatchObject({ code: 0 });
});
