import type { Storage } from "../storage.ts";
import { MemoryApprovals } from "./approvals.ts";
import { MemoryCells } from "./cells.ts";
import { MemoryChats } from "./chats.ts";
import { MemoryConversations } from "./conversations.ts";
import { memoryRuns } from "./runs.ts";
import { memoryTypes } from "./types.ts";

/** It has one connection, and so no other process to deal with. */
export function memoryStorage(): Storage {
  const conversations = new MemoryConversations();
  const cells = new MemoryCells(conversations);
  return {
    conversations,
    cells,
    runs: memoryRuns(cells),
    approvals: new MemoryApprovals(),
    types: memoryTypes(),
    chats: new MemoryChats(),
    flush: async () => {},
    sweep: async (before) => cells.sweep(before),
    close: async () => {},
  };
}
