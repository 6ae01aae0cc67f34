// The soak's scripts. Each kind checks its own result, so a runtime that has gone wrong cannot pass for a steady one.
import type { CallResult, Conversation, Tool } from "toolcell";

export interface Caller {
  codemode: Conversation;
  exec: Conversation;
  /** Different for each script. */
  n: number;
}

interface Kind {
  group: "good" | "failing" | "runaway" | "parked" | "cancelled";
  /** Of 10,000 scripts. */
  share: number;
  run(caller: Caller): Promise<void>;
}

const held = new Map<number, { arrive(): void; release?(): void }>();

export const TOOLS: Tool[] = [
  { name: "echo", readOnly: true, execute: (args) => args },
  { name: "write", execute: (args) => args },
  { name: "asks", execute: () => "allowed" },
  { name: "fail", execute: () => Promise.reject(new Error("refused")) },
  {
    name: "hold",
    execute: ({ n }, { signal }) =>
      new Promise((resolve, reject) => {
        const hold = held.get(n);
        if (hold) hold.release = () => resolve(n);
        signal.addEventListener("abort", reject);
        hold?.arrive();
      }),
  },
];

/** Starts a script that calls `hold`, and gives the way to answer that call once it has been made. */
async function holding<T>(n: number, start: () => Promise<T>): Promise<{ started: Promise<T>; release(): void }> {
  const arrived = new Promise<void>((arrive) => held.set(n, { arrive }));
  const started = start();
  await arrived;
  const release = held.get(n)?.release as () => void;
  held.delete(n);
  return { started, release };
}

async function expect(pending: Promise<CallResult>, status: CallResult["status"], text: string): Promise<CallResult> {
  const result = await pending;
  const output = JSON.stringify(result.content);
  if (result.status === status && output.includes(text)) return result;
  throw new Error(`Expected ${status} with "${text}", and got ${output.slice(0, 2000)}`);
}

/** Its result has `text`, or else its own number. */
function script(group: Kind["group"], share: number, code: (n: number) => string, text?: string): Kind {
  const status = group === "good" ? "completed" : "failed";
  const run = ({ codemode, n }: Caller): Promise<CallResult> =>
    codemode.call("codemode", { code: code(n) }, { callId: `call_${n}` });
  return { group, share, run: async (caller) => void (await expect(run(caller), status, text ?? String(caller.n))) };
}

const timed = (code: string): string => `// @options: {"timeout_ms": 40}\n${code}`;
const waitOn = (exec: Conversation, { cellId }: CallResult, terminate = false): Promise<CallResult> =>
  exec.call("wait", { cell_id: cellId, yield_time_ms: 60_000, terminate });

export const KINDS: Kind[] = [
  script("good", 1500, (n) => `return ${n}`),
  script("good", 1200, (n) => `const all = await Promise.all([1, 2, ${n}].map((n) => tools.echo({ n }))); return all`),
  script("good", 800, (n) => `store("last", await tools.write({ n: ${n} })); return load("last")`),
  script("good", 800, (n) => `return (await tools.mcp__echo__echo({ message: "${n}" })).text`),
  script("good", 400, (n) => `return [await tools.asks({}), ${n}]`),
  script("good", 300, (n) => `return [await searchTools("echo"), new URL("a:${n}"), (1.5).toLocaleString("de")]`),
  script("good", 200, (n) => `const n: number = ${n}; return n`),
  script("good", 300, (n) => `// @options: {"max_output_tokens": 50}\nreturn "x".repeat(5000) + ${n}`),
  script("failing", 600, (n) => `await tools.write({}); throw new Error("${n}")`),
  script("failing", 400, (n) => `await tools.fail({ n: ${n} })`),
  script("failing", 300, (n) => `return ${n} +* 2`),
  script("failing", 200, (n) => `await tools.ecko({ n: ${n} })`),
  script("runaway", 100, () => timed("for (;;);"), "timed out"),
  script("runaway", 40, () => "(function f() { f(); })()", "Maximum call stack"),
  script("runaway", 40, () => "async function f() { await f(); } await f()", "Maximum call stack"),
  script("runaway", 10, () => timed(`"a".repeat(2e6).indexOf("a".repeat(1e6) + "b")`), "timed out"),
  script("runaway", 5, () => "for (;;) text('x'.repeat(1e6))", "output limit"),
  script("runaway", 5, () => "for (const all = []; ; ) all.push(new Uint8Array(2e7).fill(1))", "out of memory"),
  {
    group: "parked",
    share: 1000,
    async run({ exec, n }) {
      const code = `const rows = [${n}]; yield_control(); await new Promise((done) => setTimeout(done, 20)); text(rows)`;
      await expect(waitOn(exec, await expect(exec.call("exec", code), "running", "")), "completed", String(n));
    },
  },
  {
    group: "parked",
    share: 800,
    async run({ codemode, n }) {
      const code = `const rows = Array(2000).fill({}); return await tools.hold({ n: ${n} }) + rows.length - 2000`;
      const { started, release } = await holding(n, () => codemode.call("codemode", { code }));
      setTimeout(release, 20);
      await expect(started, "completed", String(n));
    },
  },
  {
    group: "cancelled",
    share: 500,
    async run({ codemode, n }) {
      const controller = new AbortController();
      const code = `await tools.hold({ n: ${n} })`;
      const { started } = await holding(n, () => codemode.call("codemode", { code }, { signal: controller.signal }));
      controller.abort();
      await expect(started, "failed", "outcome unknown");
    },
  },
  {
    group: "cancelled",
    share: 400,
    async run({ exec, n }) {
      const { started } = await holding(n, () => exec.call("exec", `yield_control(); await tools.hold({ n: ${n} })`));
      await expect(waitOn(exec, await started, true), "terminated", "");
    },
  },
  {
    group: "cancelled",
    share: 100,
    async run({ exec, n }) {
      const { started } = await holding(n, () => exec.call("exec", `yield_control(); await tools.hold({ n: ${n} })`));
      await exec.stop();
      await expect(waitOn(exec, await started), "failed", "not found");
    },
  },
];
