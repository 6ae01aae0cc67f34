// Prints the milliseconds from before the import of one engine to its first result. It needs a process of its own.
const FIRST_RESULT: Record<string, () => Promise<unknown>> = {
  async Toolcell() {
    const { createRuntime } = await import("toolcell");
    const conversation = await (await createRuntime()).conversation();
    return (await conversation.call("codemode", { code: "return 1" })).status === "completed";
  },
  async pi() {
    const { CodemodeSandbox } = await import("@earendil-works/pi-codemode");
    return (await new CodemodeSandbox({ tools: [] }).execute("return 1")).ok;
  },
  async run() {
    const { run } = await import("run");
    return (await run({ source: "return 1" })).status === "completed";
  },
};

const start = performance.now();
if (!(await FIRST_RESULT[process.argv[2] ?? ""]?.())) throw new Error("the script did not complete");
console.log(performance.now() - start);
process.exit(0);
