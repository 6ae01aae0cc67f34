import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { launch, workspace } from "../../test/fixtures/cli.ts";
import { ROOT } from "../../test/fixtures/servers.ts";

function blocks(page, language) {
  const text = readFileSync(join(ROOT, "docs", page), "utf8");
  return [...text.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"))].map(([, body]) => body);
}

/** Has what the examples use of a checkout, and takes the files that they write. */
function checkout(files = {}) {
  const space = workspace(files);
  for (const name of ["examples", "node_modules"]) symlinkSync(join(ROOT, name), join(space.folder, name));
  return space;
}

const [RUN, TOOLS] = blocks("cli.md", "sh");

test("the examples of run print what the page says", async () => {
  const timeless = (text) => text.replace(/Wall time \S+/g, "");
  const { code, stdout, stderr } = await checkout().shell(RUN);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(timeless(stdout)).toContain(timeless(blocks("cli.md", "text")[0]));
});

test("the examples of tools give an editor its completions", async () => {
  const script = "(await tools.mcp__files__list_directory({ path: '.' })).";
  const { shell, folder } = checkout({ "jsconfig.json": blocks("cli.md", "json")[0], "s.js": script });
  expect(await shell(TOOLS)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("tools.mcp__files__move_file("),
  });

  // Editors get their completions from this server.
  const tsserver = join(ROOT, "node_modules/typescript/lib/tsserver.js");
  const editor = launch(process.execPath, [tsserver, "--disableAutomaticTypingAcquisition"]);
  const place = { file: join(folder, "s.js"), line: 1, offset: script.length + 1 };
  for (const [seq, command] of ["open", "completionInfo"].entries()) {
    editor.child.stdin.write(`${JSON.stringify({ seq, type: "request", command, arguments: place })}\n`);
  }
  await editor.shows('"name":"structuredContent"');
});

test("the example config starts its server and applies its rule", async () => {
  const { stdout, stderr } = await checkout({ "config.yaml": blocks("cli.md", "yaml")[0] }).toolcell(["tools"]);
  expect(stderr).toBe("");
  expect(stdout.match(/^mcp__files__(read_text|write)_file/gm)).toEqual(["mcp__files__read_text_file"]);
});

test("the example of toolcell/mcp prints what its comment says", async () => {
  const [code] = blocks("mcp.md", "js");
  const { ended } = launch(process.execPath, ["--input-type=module", "--eval", code], { cwd: ROOT });
  expect(await ended).toEqual({ code: 0, stdout: `${/; \/\/ (.*)/.exec(code)[1]}\n`, stderr: "" });
});
