#!/usr/bin/env node
import { toolcell } from "./main.ts";
import { guardStreams } from "./output.ts";

guardStreams();
// The process ends by itself, once a slow reader has taken all of the output.
void toolcell(process.argv.slice(2)).then((code) => {
  process.exitCode ||= code;
});
