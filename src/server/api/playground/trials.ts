import { LRUCache } from "lru-cache";
import { LIMITS } from "../../../limits.ts";
import { openConversation } from "../../../runtime/conversation.ts";
import type { Run } from "../../../runtime/run.ts";
import type { ConversationEvent } from "../../../runtime/types.ts";
import { maySee, type Site, type Viewer } from "../../site.ts";
import { coalesced } from "../coalesce.ts";
import { ApiError } from "../router.ts";
import type { Submission } from "./schema.ts";
import { Trial } from "./trial.ts";

/** The playground's runs: all that are open, and the latest that have ended. */
export class Trials {
  readonly #open = new Map<string, Trial>();
  readonly #ended = new LRUCache<string, Trial>({
    max: LIMITS.keptPlaygroundRuns,
    maxSize: LIMITS.keptPlaygroundChars,
    sizeCalculation: ({ chars }) => chars + 1,
  });

  constructor(private readonly site: Site) {}

  /** Each user has one conversation here, so stored values last from run to run. */
  async start(user: string, { code, dialect, inputs }: Submission): Promise<Trial> {
    const { services, hub, projectOf } = this.site;
    const options = { id: `playground:${user}`, user, project: projectOf(user), dialect, audio: true };
    const conversation = await openConversation(services, { ...options, origin: "playground" });
    let id: string | undefined;
    const hear = (event: ConversationEvent): void => {
      if (event.type === "cell_started") id = event.cellId;
    };
    // A cell starts before `call` returns, so this cannot hear of another request's.
    conversation.on("event", hear);
    const first = conversation.call(dialect, { code, inputs });
    conversation.off("event", hear);
    if (id === undefined) {
      const [refusal] = (await first).content;
      const message = refusal?.type === "text" ? refusal.text : "The script was refused.";
      throw new ApiError(400, message, { code: message });
    }
    const run = services.running.get(id) as Run;
    const changed = coalesced(() => hub.publish("playground_run", { id }, (viewer) => viewer.user === user));
    const trial = new Trial(conversation, run, first, changed);
    this.#open.set(trial.id, trial);
    void trial.ended.then(() => {
      this.#open.delete(trial.id);
      this.#ended.set(trial.id, trial);
    });
    return trial;
  }

  find(viewer: Viewer, id: string): Trial {
    return shownTo(viewer, this.#open.get(id) ?? this.#ended.get(id));
  }
}

export function shownTo(viewer: Viewer, trial: Trial | undefined): Trial {
  if (trial && maySee(viewer, trial.user)) return trial;
  throw new ApiError(404, "The playground has no such run. Older ones are under /api/runs.");
}
