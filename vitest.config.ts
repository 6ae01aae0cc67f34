import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["src/**/*.test.ts", "test/**/*.test.ts"],
    globalSetup: "test/fixtures/profile.ts",
    // On two cores the default is one worker. With fewer than three, a core is idle whenever a test waits for a timer.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    // Files share a process, and with it the loaded modules and the compiled engine.
    isolate: false,
    // A guard against hangs on a loaded machine. No test measures speed; that is the job of bench/.
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
