// What `npm start` shows: one script answers a question from a folder of incident reports of a made-up web shop.
import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { styleText } from "node:util";
import { createRuntime } from "toolcell";
import { mcp } from "toolcell/mcp";

const code = await readFile(new URL("downtime.js", import.meta.url), "utf8");
const server = fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-filesystem/dist/index.js"));
const folder = fileURLToPath(new URL("incidents", import.meta.url));

const runtime = await createRuntime({
  sources: [mcp({ files: { command: process.execPath, args: [server, "."], cwd: folder } })],
});
try {
  const [files] = await runtime.sources();
  if (files.status !== "ready") throw new Error(`The filesystem server did not start: ${files.error}`);
  const conversation = await runtime.conversation();
  const result = await conversation.call("codemode", { code });
  show(files, result);
  if (result.status !== "completed") process.exitCode = 1;
} finally {
  await runtime.close();
}

function show(files, { calls, content }) {
  const output = content.map((block) => block.text.trimEnd()).join("\n");
  const read = calls.reduce((sum, call) => sum + (call.resultChars ?? 0), 0);
  const size = (label, chars) => {
    const bar = "█".repeat(Math.ceil((40 * chars) / Math.max(read, output.length)));
    return `${label.padEnd(15)} ${chars.toLocaleString("en").padStart(7)} characters  ${paint("cyan", bar)}`;
  };
  const row = ({ status, tool, args }) => `${paint(status === "done" ? "green" : "red", status)}  ${tool} ${paint("dim", JSON.stringify(args))}`;

  console.log(`\n${paint("bold", "Toolcell")} runs a model's script in a sandbox. The model reads only what the script prints.`);
  console.log(`Here the real filesystem MCP server, with ${files.tools} tools, serves the reports in examples/incidents.`);
  section("The script (examples/downtime.js)", code.trimEnd().split("\n"));
  section(`Its ${calls.length} calls`, calls.length <= 6 ? calls.map(row) : [
    ...calls.slice(0, 4).map(row),
    paint("dim", `      … ${calls.length - 5} more`),
    row(calls.at(-1)),
  ]);
  section("What the model reads", output.split("\n"));
  section("What that saves", [
    size("Tool results", read),
    size("The script", code.length),
    size("Its output", output.length),
    `With the script counted, ${Math.round(read / (code.length + output.length))} times less enters the model's context.`,
  ]);
  section("Change the script and run it yourself", ["npx toolcell run examples/downtime.js --config examples/mcp.json", ""]);
}

function section(title, lines) {
  console.log(`\n${paint("bold", title)}\n${lines.map((line) => `  ${line}`.trimEnd()).join("\n")}`);
}

function paint(style, text) {
  return process.stdout.hasColors?.() ? styleText(style, text) : text;
}
