// What the routes work with. The command line makes it from a profile.
import type { Agent } from "../agent/types.ts";
import type { Selection } from "../catalog/selection.ts";
import type { Providers } from "../providers/types.ts";
import type { Services } from "../runtime/context.ts";
import type { Runtime } from "../runtime/types.ts";
import type { Hub } from "./hub.ts";
import type { Tokens } from "./tokens.ts";

export type Role = "admin" | "member";

/** Who has sent a request, as the server has established it. */
export interface Viewer {
  readonly user: string;
  readonly role: Role;
}

/** The config as it is now. Saving changes what these give. */
export interface Profile {
  readonly providers: Providers;
  /** For new conversations. */
  readonly model: string | undefined;
  /** For new conversations. */
  readonly selection: Selection;
  roleOf(user: string): Role;
}

export interface Site {
  readonly runtime: Runtime;
  /** With the settings of the agent and the playground, which lack the gateway's bounds. */
  readonly services: Services;
  readonly agent: Agent;
  readonly hub: Hub;
  readonly tokens: Tokens;
  readonly profile: Profile;
  /** The config's servers and APIs that are not started. */
  readonly skipped: readonly { name: string; namespace: string; reason: string }[];
  /** The runtime's project for that user's turns and scripts. Only an administrator's has the built-in tools. */
  projectOf(user: string): string;
  /** Whether that user can run scripts in that project here: their own, a lesser role's, or the gateway's. */
  mayUse(user: string, project: string | undefined): boolean;
}

/** What nobody owns, such as a run from a terminal, is the administrators'. */
export function maySee({ user, role }: Viewer, owner: string | undefined): boolean {
  return role === "admin" || user === owner;
}
