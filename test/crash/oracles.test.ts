import { expect, test } from "vitest";
import { ORACLES } from "../../bench/crash/oracles.ts";
import { testOracles } from "../fixtures/oracles.ts";

const LINES = [
  { line: 0, commits: 0, token: 0.5 },
  { line: 1, writes: { "a0.0": { receipt: "r1" } } },
  { line: 2 },
  { line: 3 },
].map((line) => JSON.stringify(line));

/** One cell makes an approved write, yields, is killed and rebuilt, and completes. */
function soundRun() {
  const call = { args: { key: "a0.0" }, status: "done" };
  const before = { status: "running", text: LINES.slice(0, 2).join("\n"), calls: [call] };
  const after = { status: "completed", text: LINES.slice(2).join("\n"), calls: [] };
  const kept = { status: "completed", output: LINES.join("\n") };
  const cell = { from: 0, isFixed: false, cellId: "c1", results: [before, "cut", after], told: "completed", kept };
  const steps = [{ kind: "writes", writes: [{ tool: "guarded", key: "a0.0" }] }, { kind: "yield" }];
  const job = { job: { kind: "exec", id: "a0", steps }, conversation: "a", attempts: [cell], stored: 0.5 };
  const history = {
    jobs: [job],
    answers: [{ approval: "c1/1", key: "a0.0", approved: true, at: 0, acknowledged: true }],
    effects: ["sent", "applied", "ended"].map((kind, at) => ({ kind, at, key: "a0.0", life: 1, receipt: "r1" })),
    integrity: ["ok"],
    incidents: [],
  };
  return { history, job, cell, kept, call, before, after };
}

const set = Object.assign;

const FLAWS = {
  "No write happens twice": {
    "a write that is sent again": ({ history: { effects } }) => effects.push({ ...effects[0], receipt: "r2", at: 3 }),
  },
  "No write runs unapproved, and no answer is lost": {
    "a denied write that ran": ({ history }) => set(history.answers[0], { approved: false }),
    "a write that ran before its answer": ({ history }) => set(history.answers[0], { at: 3 }),
    "a question that is asked twice": ({ history: { answers } }) => answers.push(answers[0]),
  },
  "No stored value is lost": {
    "a missing value": ({ job }) => set(job, { stored: undefined }),
    "a commit that the next script does not see": ({ history, job }) => history.jobs.push(job),
    "a value from a terminated cell": ({ cell, kept }) => {
      set(cell, { told: "terminated", askedToTerminate: true });
      set(kept, { status: "terminated" });
    },
  },
  "No output is lost or changed": {
    "a line that a rebuild has changed": ({ kept }) => set(kept, { output: kept.output.replace(":2}", ':2,"n":1}') }),
    "a lost line of which nothing is said": ({ after }) => set(after, { text: LINES[3] }),
    "a lost line that no kill explains": ({ after }) => set(after, { text: `${LINES[2]}\nloadOutput("c1")` }),
  },
  "No output comes twice": {
    "a line that comes again": ({ after }) => set(after, { text: LINES.slice(1).join("\n") }),
  },
  "Each call's status is true": {
    "done, with no effect": ({ call }) => set(call, { args: { key: "a0.1" } }),
    "cancelled, but sent": ({ call }) => set(call, { status: "cancelled" }),
    "reused, but sent": ({ call }) => set(call, { reused: true }),
    "failed, with its effect": ({ call }) => set(call, { status: "failed" }),
    "a result that the tool never gave": ({ history }) => set(history.effects[1], { receipt: "r2" }),
  },
  "Each cell's status is true": {
    "completed before its end": ({ job }) => job.job.steps.push({ kind: "read" }),
    "completed past a throw": ({ job }) => set(job.job.steps[1], { kind: "bug" }),
    "another status than the database has": ({ kept }) => set(kept, { status: "open" }),
    "a cell that wrote and is gone": ({ cell, job }) => {
      set(cell, { told: "unstored", kept: undefined, results: ["cut"] });
      set(job, { stored: undefined });
    },
  },
  "The database is whole": {
    "a damaged page": ({ history }) => history.integrity.push("Page 4: never used"),
  },
  "No process fails, warns or hangs": {
    "an exit": ({ history }) => history.incidents.push("process 2 ended with 1"),
  },
};

const broken = testOracles(ORACLES, soundRun, FLAWS);

test("lines that died with the host may be missing, if a later result says where they are", () => {
  const { history, after } = soundRun();
  after.text = `${LINES[3]}\nawait loadOutput("c1") gives all of its output.`;
  expect(broken(history)).toEqual([]);
});
