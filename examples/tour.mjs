// What `npm start` shows: one script answers a question from a folder of incident reports of a made-up web shop.
import { readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { styleText } from "node:util";
import { createRuntime } from "toolcell";
import { mcp } from "toolcell/mcp";

const code = readFileSync(new URL("downtime.js", import.meta.url), "utf8");
const server = fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-filesystem/dist/index.js"));
const folder = fileURLToPath(new URL("incidents", import.meta.url));

const runtime = await createRuntime({
  sources: [mcp({ files: { command: process.execPath, args: [server, "."], cwd: folder } })],
});
try {
  const [files] = await runtime.sources();
  if (files.status !== "ready") throw new Error(`The filesystem server did not start: ${files.error}`);
  const conversation = await runtime.conversation();
  const { status, calls, content } = await conversation.call("codemode", { code });
  const output = content.map((block) => (block.text ?? `[${block.mimeType}]`).trimEnd()).join("\n");

  console.log(
    `\n${paint("bold", "Toolcell")} runs a model's script in a sandbox. The model reads only what it prints.`,
  );
  console.log(
    `Here the real filesystem MCP server, with ${files.tools} tools, serves the reports in examples/incidents.`,
  );
  section("The script (examples/downtime.js)", code.trimEnd().split("\n"));
  section(`Its ${calls.length} calls`, callRows(calls));
  section("What the model reads", output.split("\n"));
  section("Read and printed", sizeRows(calls, output));
  section("Change the script and run it yourself", [
    "npx toolcell run examples/downtime.js --config examples/mcp.json",
  ]);
  if (status !== "completed") process.exitCode = 1;
} finally {
  await runtime.close();
}

function callRows(calls) {
  const rows = calls.map(
    ({ status, tool, args }) =>
      `${paint(status === "done" ? "green" : "red", status)}  ${tool} ${paint("dim", JSON.stringify(args))}`,
  );
  return rows.length <= 6 ? rows : [...rows.slice(0, 4), paint("dim", `      … ${rows.length - 5} more`), rows.at(-1)];
}

// The files are measured, not the results: this server sends each text twice, and a model would read only one copy.
function sizeRows(calls, output) {
  const reads = calls.filter(({ tool, status }) => tool === "mcp__files__read_text_file" && status === "done");
  const sizes = [
    [`${reads.length} files read`, reads.reduce((sum, { args }) => sum + statSync(resolve(folder, args.path)).size, 0)],
    ["The script", Buffer.byteLength(code)],
    ["Its output", Buffer.byteLength(output)],
  ];
  const largest = Math.max(...sizes.map(([, bytes]) => bytes));
  return sizes.map(([label, bytes]) => {
    const bar = paint("cyan", "█".repeat(Math.ceil((40 * bytes) / largest)));
    return `${label.padEnd(14)} ${bytes.toLocaleString("en").padStart(7)} bytes  ${bar}`;
  });
}

function section(title, lines) {
  console.log(`\n${paint("bold", title)}\n${lines.map((line) => `  ${line}`.trimEnd()).join("\n")}`);
}

function paint(style, text) {
  return process.stdout.hasColors?.() ? styleText(style, text) : text;
}
