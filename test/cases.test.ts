import { CASE_TOOLS, testCases } from "./cases/suite.ts";
import { shared } from "./fixtures/runtime.ts";

testCases(await shared({ tools: CASE_TOOLS }));
