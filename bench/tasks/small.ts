// Tasks with few calls and short results, where a script has little to save.
import { type Call, call, says, script, type Task, type Turns } from "./task.ts";

const CITIES = ["New York", "Chicago", "Los Angeles"];
const last = (text: string, pattern: RegExp): string => text.match(pattern)?.at(-1) ?? "";

/** Which note matters is said in prose, so the model reads each before it asks for the next. */
function* followNotes(read: (path: string) => Turns): Turns {
  let note = yield* read("notes/outage.md");
  while (note.includes(".md")) note = yield* read(`notes/${last(note, /\w+\.md/g)}`);
  return last(note, /\d+/g);
}

function* lookUpTeam(): Turns {
  const { entities } = JSON.parse(yield* call("mcp__memory__open_nodes", { names: ["Gita"] }));
  return entities[0].observations[0].replace("team: ", "");
}

export const SMALL: Task[] = [
  {
    name: "Read one file",
    prompt: "Which port does service.yaml set?",
    query: "read text file",
    *direct() {
      return last(yield* call("mcp__files__read_text_file", { path: "service.yaml" }), /(?<=port: )\d+/g);
    },
    *code() {
      const text = yield* script('return (await tools.mcp__files__read_text_file({ path: "service.yaml" })).text;');
      return last(text, /(?<=port: )\d+/g);
    },
    check: says(8443),
  },
  {
    name: "One lookup, three tools",
    prompt: "Which team is Gita in, by the knowledge graph?",
    only: ["mcp__memory__open_nodes", "mcp__memory__search_nodes", "mcp__memory__read_graph"],
    query: "open nodes by name",
    direct: lookUpTeam,
    // The tool is declared beside `codemode`, and one call needs no script.
    code: lookUpTeam,
    check: says("mobile"),
  },
  ...[undefined, ["mcp__files__read_text_file", "mcp__files__list_directory", "mcp__files__search_files"]].map(
    (only): Task => {
      const direct = (): Turns => followNotes((path) => call("mcp__files__read_text_file", { path }));
      const read = (path: string): Turns =>
        script(`return (await tools.mcp__files__read_text_file({ path: "${path}" })).text;`);
      return {
        name: `Follow three notes${only ? ", three tools" : ""}`,
        prompt:
          "Start at notes/outage.md and follow the notes. What is the number of the change that caused the outage?",
        only,
        query: "read text file",
        direct,
        code: only ? direct : () => followNotes(read),
        check: says(412),
      };
    },
  ),
  {
    name: "Compare three cities",
    prompt: `By the structured content tool, which has the highest temperature: ${CITIES.join(", ")}?`,
    query: "structured content weather",
    *direct() {
      const results = yield CITIES.map((location): Call => ["mcp__everything__get-structured-content", { location }]);
      const degrees = results.map((result): number => JSON.parse(result).temperature);
      return CITIES[degrees.indexOf(Math.max(...degrees))] ?? "";
    },
    code: () =>
      script(
        `const cities = ${JSON.stringify(CITIES)};`,
        "const all = await Promise.all(cities.map((location) => tools.mcp__everything__get_structured_content({ location })));",
        "const degrees = all.map((result) => result.data.temperature);",
        "return cities[degrees.indexOf(Math.max(...degrees))];",
      ),
    check: says("Los Angeles"),
  },
];
