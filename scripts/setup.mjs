// Makes a checkout ready for a job (start, test or bench): installs what is missing or stale, then builds.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const job = process.argv[2];

const NO_BINDING = `
better-sqlite3 has no native binding: none could be downloaded from its GitHub releases, or compiled here.
Go online, or install Python 3, make and a C++ compiler, and then run this command again:
  Debian, Ubuntu  apt-get install python3 make g++
  macOS           xcode-select --install
  Windows         Visual Studio Build Tools, with "Desktop development with C++"
npm start needs no binding.`;

function run(command, folder) {
  // Progress goes to stderr, so that the output of the job that follows can be piped.
  const { status } = spawnSync(command, { cwd: folder, shell: true, stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

function modified(...path) {
  return statSync(join(...path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

/** Loading it also finds out one that was made for another version of Node. */
function hasBinding() {
  return spawnSync(process.execPath, ["-e", 'require("better-sqlite3")(":memory:")'], { cwd: root }).status === 0;
}

function installBinding() {
  console.error("Installing the native binding of better-sqlite3. Where it has to be compiled, that takes minutes.");
  const command = "npm rebuild better-sqlite3 --ignore-scripts=false";
  spawnSync(command, { cwd: root, shell: true, stdio: ["ignore", "ignore", 2], env: { JOBS: "max", ...process.env } });
  if (hasBinding()) return;
  console.error(NO_BINDING);
  process.exit(1);
}

for (const folder of job === "bench" ? [root, join(root, "bench")] : [root]) {
  const stale = modified(folder, "node_modules", ".package-lock.json") < modified(folder, "package-lock.json");
  if (stale) run("npm ci --include=dev --ignore-scripts --no-audit --no-fund", folder);
  run(`npm run --silent build${job === "test" ? " -- --code-only" : ""}`, folder);
}
// The tour keeps its state in memory, so it does not wait for a compiler.
if (job !== "start" && !hasBinding()) installBinding();
