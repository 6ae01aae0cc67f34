import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["src/**/*.test.ts", "test/**/*.test.ts"],
    // A guard against hangs on a loaded machine. No test measures speed; that is the job of bench/.
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
