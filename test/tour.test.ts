import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BASELINE, bodyOf, CLI, launch } from "./fixtures/cli.ts";
import { ROOT, scratch } from "./fixtures/servers.ts";

const folder = join(ROOT, "examples/incidents");
const reports = readdirSync(folder).map((name) => readFileSync(join(folder, name), "utf8"));

/** The three costliest causes, worked out without Toolcell. */
function answer() {
  const incidents = reports.map((report) => {
    const [, cause, started, resolved] = /Cause: (.+)\n- Started: (.+)\n- Resolved: (.+)/.exec(report);
    return { cause, minutes: (new Date(resolved) - new Date(started)) / 60_000 };
  });
  const totals = [...new Set(incidents.map(({ cause }) => cause))].map((name) => {
    const own = incidents.filter(({ cause }) => cause === name);
    return { name, count: own.length, minutes: own.reduce((sum, { minutes }) => sum + minutes, 0) };
  });
  totals.sort((a, b) => b.minutes - a.minutes);
  return totals.slice(0, 3).map(({ name, count, minutes }) => `${name}: ${minutes} minutes in ${count} incidents`);
}

test("the tour shows the script, its calls, its answer and the sizes, and ends with a command that works", async () => {
  const tour = launch(process.execPath, [join(ROOT, "examples/tour.mjs")], { cwd: scratch() });
  const { code, stdout, stderr } = await tour.ended;

  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  const script = readFileSync(join(ROOT, "examples/downtime.js"), "utf8");
  for (const line of script.split("\n")) expect(stdout).toContain(line);
  expect(stdout).toContain(`Its ${reports.length + 1} calls\n  done  mcp__files__list_directory`);
  expect(stdout).toContain(answer().join("\n  "));
  const bytes = Buffer.byteLength(reports.join("")).toLocaleString("en");
  expect(stdout).toMatch(new RegExp(`${reports.length} files read +${bytes} bytes.*Its output +\\d{3} bytes`, "s"));

  const args = /npx toolcell (.*)/.exec(stdout)[1].split(" ");
  const again = await launch(process.execPath, [BASELINE, CLI, ...args], { cwd: ROOT }).ended;
  expect(bodyOf(again.stdout)).toBe(answer().join("\n"));
});
