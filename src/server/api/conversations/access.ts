import { type ChatHead, usersOf } from "../../../storage/transcript.ts";
import type { Viewer } from "../../site.ts";

/** An administrator has the terminal's conversations, and no other user's. */
export function mayManage({ user, role }: Viewer, { user: starter }: ChatHead): boolean {
  return starter === undefined ? role === "admin" : starter === user;
}

export function mayRead(viewer: Viewer, head: ChatHead): boolean {
  return mayManage(viewer, head) || usersOf(head).includes(viewer.user);
}
