import type { Source, ToolGroup } from "../../catalog/source.ts";
import { messageOf } from "../../errors.ts";
import { Folders, NAMESPACE } from "./folders.ts";

/** A watcher cannot follow a folder that is not there yet. */
const POLL_MS = 2000;
const GROUP = { name: "saved scripts", namespace: NAMESPACE, description: "Scripts that a person has saved." };

/** `report` hears of each file that cannot be used. */
export function scriptSource(paths: readonly string[], report: (problem: string) => void): Source {
  return {
    open(publish) {
      const folders = new Folders(paths, report);
      let state: ToolGroup["state"] = { kind: "connecting" };
      let timer: NodeJS.Timeout | undefined;
      let closed = false;
      const look = async (): Promise<void> => {
        const before = state.kind;
        let changed = false;
        try {
          changed = await folders.refresh();
          state = { kind: "ready" };
        } catch (error) {
          state = { kind: "failed", reason: messageOf(error) };
        }
        if (closed) return;
        if (changed || state.kind !== before) publish({ ...GROUP, state, tools: folders.tools });
        timer = setTimeout(look, POLL_MS).unref();
      };
      publish({ ...GROUP, state, tools: [] });
      void look();
      return {
        async close() {
          closed = true;
          clearTimeout(timer);
        },
      };
    },
  };
}
