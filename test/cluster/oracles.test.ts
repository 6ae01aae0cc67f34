import { expect, test } from "vitest";
import { ORACLES } from "../../bench/cluster/oracles.ts";
import { testOracles } from "../fixtures/oracles.ts";

const LINES = [{ line: 0, error: "outcome_unknown" }, { line: 1, receipt: "r1" }, { line: 2 }].map((line) =>
  JSON.stringify(line),
);

/** Worker 1 freezes with a write in flight. Worker 2 makes the approved write, and the cell completes. */
function soundRun() {
  const steps = [{ kind: "write" }, { kind: "guarded" }, { kind: "yield" }];
  const before = { status: "running", text: LINES[0], from: 0, to: 30 };
  const after = { status: "completed", text: LINES.slice(1).join("\n"), from: 30, to: 50 };
  const calls = ["unknown", "done"].map((status, step) => ({ key: `a/${step}`, status }));
  const kept = { status: "completed", output: LINES.join("\n"), calls };
  const cell = { name: "a", job: { steps }, heard: [before, after], told: { status: "completed", at: 50 }, kept };
  const probe = { status: "failed", text: "Temporal is unavailable", from: 100, to: 200 };
  const [first, second] = [
    { key: "a/0", receipt: "r0", sender: "worker 1", at: 5 },
    { key: "a/1", receipt: "r1", sender: "worker 2", at: 40 },
  ];
  const answer = { key: "a/1", approved: true, listedAt: 20, sentAt: 25, acknowledgedAt: 30 };
  const history = {
    attempts: [cell],
    entries: [first, second],
    answers: [answer],
    faults: [
      { kind: "pause a worker", victim: "worker 1", from: 10, to: 60 },
      { kind: "stop Temporal", from: 100, to: 300, probe },
    ],
    incidents: [],
  };
  return { history, cell, kept, calls, before, after, first, second, answer, probe };
}

const set = Object.assign;

const FLAWS = {
  "No write happens twice": {
    "a write that is sent again": ({ history, first }) => history.entries.push({ ...first, sender: "worker 2" }),
  },
  "No write runs unapproved, and no answer is lost": {
    "a denied write that ran": ({ answer }) => set(answer, { approved: false }),
    "a write that ran before its answer": ({ answer }) => set(answer, { sentAt: 45 }),
    "a question that comes back": ({ history, answer }) => history.answers.push({ ...answer, listedAt: 35 }),
  },
  "No output is lost or changed": {
    "a line that no result has": ({ before }) => set(before, { text: "" }),
    "a line that is not kept as it was given": ({ before }) => set(before, { text: `${LINES[0]}\n{"line":1}` }),
  },
  "No output comes twice": {
    "a line in two results": ({ after }) => set(after, { text: LINES.join("\n") }),
  },
  "Each call's status is true": {
    "a write that is done, and not in the ledger": ({ history }) => history.entries.pop(),
    "a cancelled write in the ledger": ({ calls }) => set(calls[0], { status: "cancelled" }),
    "a write that is not listed": ({ calls }) => calls.shift(),
    "another receipt": ({ second }) => set(second, { receipt: "r2" }),
  },
  "Each cell ends, and its status is true": {
    "a cell that stays open": ({ cell }) => set(cell, { told: undefined }),
    "a refused cell that ran": ({ cell }) => set(cell.told, { status: "refused" }),
    "a status that is not the stored one": ({ kept }) => set(kept, { status: "failed" }),
    "a completed cell with a step left": ({ cell }) => cell.job.steps.push({ kind: "read" }),
    "an end that nobody asked for": ({ cell, kept }) =>
      [cell.told, kept].map((one) => set(one, { status: "terminated" })),
  },
  "A woken worker sends no further write": {
    "a write for a cell that has ended": ({ second }) => set(second, { sender: "worker 1", at: 70 }),
  },
  "While a server is down, new work gets a quick, clear error": {
    "work that is taken": ({ probe }) => set(probe, { status: "running" }),
    "an error that names no cause": ({ probe }) => set(probe, { text: "Internal error" }),
    "a slow error": ({ probe }) => set(probe, { to: 30_000 }),
  },
  "No process fails or hangs": {
    "an exit": ({ history }) => history.incidents.push("worker 2 ended with 1"),
  },
};

const broken = testOracles(ORACLES, soundRun, FLAWS);

test("a result may die with its front end, and with nothing else", () => {
  const { history, before } = soundRun();
  set(before, { status: "cut", text: "" });
  expect(broken(history)).toEqual(["No output is lost or changed"]);
  history.faults.push({ kind: "kill a front end", from: 20, to: 21 });
  expect(broken(history)).toEqual([]);
});
