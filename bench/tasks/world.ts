// The data that the tasks work on. Every run gets a new copy.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const pick = (list: readonly string[], index: number): string => list[index % list.length] as string;
const NAMES = ["Ada", "Bram", "Chen", "Dara", "Emil", "Femi", "Gita", "Hugo", "Ines", "Jon", "Kira"];
const TEAMS = ["payments", "search", "mobile", "platform"];
const PARTS = ["checkout", "login", "export", "invoice", "profile", "upload", "report"];

export const PEOPLE = NAMES.map((name, index) => ({ name, team: pick(TEAMS, index) }));

export const TICKETS = Array.from({ length: 30 }, (_, index) => ({
  id: `T${101 + index}`,
  status: pick(["open", "closed", "open", "waiting", "closed"], index),
  priority: pick(["low", "normal", "urgent", "normal", "low", "urgent", "normal"], index),
  owner: pick(NAMES, index * 3),
  text:
    `A customer reports that the ${pick(PARTS, index)} page hangs for ${3 + index} seconds and then shows an empty ` +
    `form. It began after they used the ${pick(PARTS, index + 3)} page in another tab. Clearing the cache did not help.`,
}));

export const REQUESTS = Array.from({ length: 200 }, (_, index) => ({
  time: new Date(Date.UTC(2026, 2, 9, 8, 0, index * 7)).toISOString().slice(11, 19),
  path: `/${pick(PARTS, index * 5)}`,
  status: index % 9 === 4 ? 500 : 200,
  ms: 20 + ((index * 37) % 400),
}));

export const CONTACTS = Array.from({ length: 25 }, (_, index) => ({
  name: `${pick(NAMES, index)} ${pick(["Okafor", "Lindqvist", "Moreau"], index)}`,
  email: `buyer${index}@${pick(PARTS, index)}.example`,
}));

const FILES: Record<string, string> = {
  "service.yaml": "name: shop\nport: 8443\nworkers: 4\n",
  "access.log": REQUESTS.map(({ time, path, status, ms }) => `${time} GET ${path} ${status} ${ms}ms\n`).join(""),
  "contacts.csv": `name,email\n${CONTACTS.map(({ name, email }) => `${name},${email}\n`).join("")}`,
  "notes/outage.md": "We first blamed the cache (cache.md), but that was ruled out. The trail goes on in queue.md.\n",
  "notes/cache.md": "The cache was resized by change 310.\n",
  "notes/queue.md": "The broker (broker.md) was healthy. The backlog came from the workers: see workers.md.\n",
  "notes/broker.md": "The broker was upgraded by change 377.\n",
  "notes/workers.md": "Change 398 was harmless. The workers stalled because of change 412.\n",
  ...Object.fromEntries(TICKETS.map((ticket) => [`tickets/${ticket.id}.json`, JSON.stringify(ticket)])),
};

export interface World {
  /** All that the filesystem server can reach. */
  project: string;
  /** The memory server's file. */
  graph: string;
}

export function createWorld(folder: string): World {
  const [project, graph] = [join(folder, "project"), join(folder, "graph.jsonl")];
  mkdirSync(join(project, "archive"), { recursive: true });
  for (const [name, text] of Object.entries(FILES)) {
    mkdirSync(dirname(join(project, name)), { recursive: true });
    writeFileSync(join(project, name), text);
  }
  const entities = PEOPLE.map(({ name, team }) =>
    JSON.stringify({ type: "entity", name, entityType: "person", observations: [`team: ${team}`] }),
  );
  writeFileSync(graph, entities.join("\n"));
  return { project, graph };
}
