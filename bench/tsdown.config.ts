import { defineConfig } from "tsdown";

export default defineConfig({
  entry: ["*.ts", "!tsdown.config.ts"],
  // The product is measured as it is shipped, from its own build.
  deps: { skipNodeModulesBundle: true, neverBundle: ["toolcell"] },
  outputOptions: { paths: { toolcell: "../../dist/index.js" } },
  fixedExtension: false,
  logLevel: "warn",
});
