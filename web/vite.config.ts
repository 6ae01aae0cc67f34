import { defineConfig } from "vite";

export default defineConfig({
  base: "./",
  // The test runner's NODE_ENV must not put React's development build into the package.
  define: { "process.env.NODE_ENV": '"production"' },
  oxc: { jsx: { development: false } },
  build: {
    outDir: "../dist/web",
    emptyOutDir: true,
    license: { fileName: "licenses.md" },
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    // "use client" in React's libraries means nothing without server components.
    rolldownOptions: { checks: { moduleLevelDirective: false, pluginTimings: false } },
  },
});
