// A pattern counts only for a module that is not found. So the benchmarks are checked without their own install, and
// with it against the real types.
declare module "@earendil-works/*";
declare module "gpt-tokenizer/*";
declare module "run*";
