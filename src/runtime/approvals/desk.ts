import { isObject } from "../../catalog/schema/json-schema.ts";
import { ToolcellError } from "../../errors.ts";
import type { ApprovalStorage } from "../../storage/storage.ts";
import { checkAnswer } from "../options.ts";
import type { ApprovalDesk } from "../types.ts";
import { covers, standingOf, verdictOf } from "./standing.ts";

/** A person's side of the queue. It needs only the storage, so it serves the cells of every process that shares it. */
export function approvalDesk(storage: ApprovalStorage, answered: () => void = () => {}): ApprovalDesk {
  return {
    pending: () => storage.pending(),
    standing: () => storage.standing(),
    revoke: (id) => storage.revoke(String(id)),
    async answer(id, answer) {
      if (isObject(answer)) checkAnswer(answer);
      else if (typeof answer !== "boolean")
        throw new ToolcellError("invalid_option", "An answer is true, false or an object.");
      const verdict = verdictOf(answer);
      const once = { ...verdict, scope: "once" } as const;
      const pending = verdict.scope === "once" ? [] : await storage.pending();
      if (!(await storage.answer(String(id), once))) return false;
      const approval = pending.find((candidate) => candidate.id === id);
      const standing = approval && standingOf(approval, verdict);
      if (standing) {
        const others = pending.filter((other) => covers(standing, other));
        await Promise.all([storage.stand(standing), ...others.map((other) => storage.answer(other.id, once))]);
      }
      answered();
      return true;
    },
  };
}
