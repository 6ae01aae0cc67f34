import { FileCode } from "lucide-react";
import type { ReactNode } from "react";
import { Code } from "../../ui/code.tsx";
import { Empty } from "../../ui/states.tsx";
import { ToolList } from "./tool-list.tsx";

const SAMPLE = 'toolcell save RUN_ID NAME --description "What it does"';

export function SavedScripts(): ReactNode {
  return (
    <ToolList namespace="script">
      <Empty icon={FileCode} title="No saved scripts yet">
        <p>
          A file in the profile's <code>scripts</code> folder becomes a tool, and shows here at once. This command
          writes one from a run that worked:
        </p>
        <Code code={SAMPLE} language="text" label="The command that saves a script" />
      </Empty>
    </ToolList>
  );
}
