// A tool's name means something only under its config file, and so do a recorded result and an answer for that tool.
// So the runtime's project is named for the file. What follows a "#" narrows it.
import { realName } from "./config/file.ts";
import type { Config } from "./config/load.ts";
import { profileFile } from "./profile.ts";

/** A PostgreSQL database has one profile, which each machine may keep in another place. */
const SHARED_PROFILE = "profile";

/** In Claude Code's file, each project can have a server of its own under one name. */
export function projectOf({ file, isProfile, project, cluster }: Config): string {
  const name = isProfile && cluster.postgres ? SHARED_PROFILE : realName(file);
  return project === undefined ? name : `${name}#${project}`;
}

/**
 * For a copy of this profile's SQLite file: gives what a project, or the conversation of `toolcell run`, is named in
 * PostgreSQL. Other names stay as they are.
 */
export function sharedNames(): (name: string) => string {
  const own = realName(profileFile("config.yaml"));
  return (name) => {
    if (name === `run:${own}`) return `run:${SHARED_PROFILE}`;
    return name === own || name.startsWith(`${own}#`) ? SHARED_PROFILE + name.slice(own.length) : name;
  };
}
