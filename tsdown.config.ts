import { defineConfig } from "tsdown";

export default defineConfig({
  entry: { errors: "src/errors.ts" },
  fixedExtension: false,
  logLevel: "warn",
});
