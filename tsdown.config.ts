import { defineConfig, type UserConfig } from "tsdown";

const shared: UserConfig = { fixedExtension: false, logLevel: "warn" };

/** Code that runs inside the VM, as one script with all that it imports. */
function guest(name: string, entry: string): UserConfig {
  return {
    ...shared,
    entry: { [name]: entry },
    outDir: "dist/guest",
    outputOptions: { entryFileNames: "[name].js", strict: true },
    format: "iife",
    platform: "neutral",
    target: "es2023",
    minify: true,
    dts: false,
  };
}

export default defineConfig([
  { ...shared, entry: { index: "src/index.ts", mcp: "src/sources/mcp/index.ts", cli: "src/cli/main.ts" }, dts: true },
  { ...shared, entry: { worker: "src/pool/worker.ts" }, dts: false },
  guest("main", "src/sandbox/guest/main.ts"),
]);
