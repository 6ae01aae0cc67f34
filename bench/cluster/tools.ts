import type { Tool } from "toolcell";

const add = ({ n }: { n: number }): number => n + 1;

export const TOOLS: Tool[] = [
  { name: "read", readOnly: true, execute: add },
  { name: "write", execute: add },
];
