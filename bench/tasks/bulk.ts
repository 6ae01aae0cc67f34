// Tasks that fan out, filter or write. A script relies on no format that the prompt or an earlier result has not shown.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { type Call, call, says, script, type Task, type Turns } from "./task.ts";
import { CONTACTS, PEOPLE, REQUESTS, TICKETS } from "./world.ts";

type Ticket = (typeof TICKETS)[number];
interface Entity {
  name: string;
  entityType: string;
  observations: string[];
}

const ABOUT_TICKETS =
  "Each file tickets/T<number>.json has an id, a status (open, waiting or closed), a priority (low, normal or urgent) and an owner.";
const isOpen = ({ status }: Ticket): boolean => status === "open";
const isPressing = (ticket: Ticket): boolean => isOpen(ticket) && ticket.priority === "urgent";
const isClosed = ({ status }: Ticket): boolean => status === "closed";
const fileOf = ({ id }: Ticket): string => `${id}.json`;
const unique = <T>(values: T[]): T[] => [...new Set(values)];

function* readTickets(): Turns<Ticket[]> {
  const listing = yield* call("mcp__files__list_directory", { path: "tickets" });
  const paths = listing.match(/T\d+\.json/g)?.map((name) => `tickets/${name}`);
  const text = yield* call("mcp__files__read_multiple_files", { paths });
  return Array.from(text.matchAll(/^\{.*\}$/gm), ([json]) => JSON.parse(json));
}

const READ_TICKETS = [
  'const names = (await tools.mcp__files__list_directory({ path: "tickets" })).text.match(/T\\d+\\.json/g);',
  'const files = await Promise.all(names.map((name) => tools.mcp__files__read_text_file({ path: "tickets/" + name })));',
  "const tickets = files.map((file) => JSON.parse(file.text));",
];

const countOpen: Task = {
  name: "Count in 30 files",
  prompt: `${ABOUT_TICKETS} How many are open?`,
  query: "list directory, read multiple text files",
  *direct() {
    return String((yield* readTickets()).filter(isOpen).length);
  },
  code: () => script(...READ_TICKETS, 'return tickets.filter((ticket) => ticket.status === "open").length;'),
  check: says(TICKETS.filter(isOpen).length),
};

export const BULK: Task[] = [
  countOpen,
  {
    ...countOpen,
    name: "Count in 30 files, three tools",
    only: ["mcp__files__list_directory", "mcp__files__read_text_file", "mcp__files__read_multiple_files"],
  },
  {
    name: "Filter a log of 200 lines",
    prompt: "How many requests to /checkout in access.log have the status 500?",
    query: "read text file",
    *direct() {
      const log = yield* call("mcp__files__read_text_file", { path: "access.log" });
      return String(log.match(/ \/checkout 500 /g)?.length);
    },
    *code() {
      const head = yield* script(
        'return (await tools.mcp__files__read_text_file({ path: "access.log", head: 3 })).text;',
      );
      const column = head.split(" ").findIndex((field) => field.startsWith("/"));
      return yield* script(
        'const log = await tools.mcp__files__read_text_file({ path: "access.log" });',
        'const rows = log.text.split("\\n").map((line) => line.split(" "));',
        `return rows.filter((row) => row[${column}] === "/checkout" && row[${column + 1}] === "500").length;`,
      );
    },
    check: says(REQUESTS.filter(({ path, status }) => path === "/checkout" && status === 500).length),
  },
  {
    name: "Join files with the graph",
    prompt: `${ABOUT_TICKETS} The knowledge graph has each owner's team. Which teams have an open, urgent ticket?`,
    query: "list directory, read multiple text files, open nodes",
    *direct() {
      const names = unique((yield* readTickets()).filter(isPressing).map(({ owner }) => owner));
      return teamsIn(yield* call("mcp__memory__open_nodes", { names }));
    },
    *code() {
      return teamsIn(
        yield* script(
          ...READ_TICKETS,
          'const owners = tickets.filter((t) => t.status === "open" && t.priority === "urgent").map((t) => t.owner);',
          "return (await tools.mcp__memory__open_nodes({ names: owners })).data;",
        ),
      );
    },
    check: says(
      ...unique(
        PEOPLE.filter(({ name }) => TICKETS.some((t) => isPressing(t) && t.owner === name)).map(({ team }) => team),
      ),
    ),
  },
  {
    name: "Move 12 of 30 files",
    prompt: `${ABOUT_TICKETS} Move the closed ones to the folder archive, which exists. How many did you move?`,
    query: "list directory, read multiple text files, move file",
    *direct() {
      const names = (yield* readTickets()).filter(isClosed).map(fileOf);
      const results = yield names.map(
        (name): Call => ["mcp__files__move_file", { source: `tickets/${name}`, destination: `archive/${name}` }],
      );
      return String(results.filter((result) => result.includes("Successfully")).length);
    },
    code: () =>
      script(
        ...READ_TICKETS,
        'const closed = names.filter((_, index) => tickets[index].status === "closed");',
        "const moves = await Promise.all(closed.map((name) =>",
        '  tools.mcp__files__move_file({ source: "tickets/" + name, destination: "archive/" + name })));',
        "return moves.filter((move) => !move.isError).length;",
      ),
    check(answer, { project }) {
      const holds = (folder: string, tickets: Ticket[]): boolean =>
        isDeepStrictEqual(readdirSync(join(project, folder)).sort(), tickets.map(fileOf));
      const [closed, others] = [TICKETS.filter(isClosed), TICKETS.filter((ticket) => !isClosed(ticket))];
      return says(closed.length)(answer) && holds("archive", closed) && holds("tickets", others);
    },
  },
  {
    name: "Import 25 rows",
    prompt:
      "contacts.csv has a heading and rows of name,email, with no quotes. Add each row to the knowledge graph, as an " +
      "entity of the type contact whose one observation is the bare email. How many did you add?",
    query: "read text file, create entities",
    *direct() {
      const rows = (yield* call("mcp__files__read_text_file", { path: "contacts.csv" })).trim().split("\n").slice(1);
      const entities = rows
        .map((row) => row.split(","))
        .map(([name, email]) => ({ name, entityType: "contact", observations: [email] }));
      return String((yield* call("mcp__memory__create_entities", { entities })).match(/"entityType"/g)?.length);
    },
    code: () =>
      script(
        'const csv = await tools.mcp__files__read_text_file({ path: "contacts.csv" });',
        'const rows = csv.text.trim().split("\\n").slice(1).map((row) => row.split(","));',
        'const entities = rows.map(([name, email]) => ({ name, entityType: "contact", observations: [email] }));',
        "return (await tools.mcp__memory__create_entities({ entities })).data.entities.length;",
      ),
    check(answer, { graph }) {
      const lines = readFileSync(graph, "utf8").trim().split("\n");
      const added = lines.map((line): Entity => JSON.parse(line)).filter(({ entityType }) => entityType === "contact");
      const found = added.map(({ name, observations }) => `${name},${observations}`);
      const wanted = CONTACTS.map(({ name, email }) => `${name},${email}`);
      return says(CONTACTS.length)(answer) && isDeepStrictEqual(found.sort(), wanted.sort());
    },
  },
];

function teamsIn(graph: string): string {
  return unique(graph.match(/(?<=team: )\w+/g) ?? []).join(", ");
}
