import { expect, test } from "vitest";
import { agentSpace, KEY, onScreen, pasted } from "../../../test/fixtures/screen.ts";

const EXEC = { settings: { code_mode: true } };
const NEVER = new Promise(() => {});
const exec = (code) => ({ calls: [["exec", { code }]] });
const sent = (request) =>
  request.input.filter(({ role }) => role === "user").map(({ content }) => content[0]?.text ?? content);

function gate() {
  let open = () => {};
  const opened = new Promise((resolve) => (open = resolve));
  return { opened, open };
}

test("the field stays usable while text streams above it, also through a resize", async () => {
  const { opened, open } = gate();
  const words = "日本語の文章 and some words that go on for a while, ".repeat(3);
  const space = await agentSpace([
    { text: `First line\n${words}END`, pause: opened, usage: { input: 1200, output: 5 } },
  ]);
  const { type, shows, prompts, resize, text, terminal } = await onScreen(space);
  type("Hi\r");
  await shows("First line");
  type(`漢字 nxt${KEY.left}${KEY.left}e`);
  await prompts("> 漢字 next");
  expect(terminal.buffer.active.cursorX).toBe(9);
  resize(40);
  open();
  await shows(/END\n\n1\.2K in · 5 out · context \d+% of \d+K\n\n> 漢字 next$/);
  expect(text().match(/First line|> Hi|日本語/g)).toEqual(["> Hi", "First line", "日本語", "日本語", "日本語"]);
});

test("a paste and the newline keys make one message, which the history brings back", async () => {
  const space = await agentSpace([{ text: "One." }, { text: "Two." }, { text: "Three." }]);
  const { type, enter, shows, prompts } = await onScreen(space);
  await enter(`${pasted("/a/b\r\n\tc\x1b[2J")}\x1b\rd\x1b\re\\\rf`, "One.");
  type(`${KEY.up}${KEY.up}`);
  await prompts("  e");
  await enter("!", "Two.");
  await enter(pasted("word ".repeat(20_000)), "Three.");
  expect(sent(space.model.requests[2])).toEqual([
    "/a/b\n\tc\x1b[2J\nd\ne\nf",
    "/a/b\n\tc\x1b[2J\nd\ne!\nf",
    "word ".repeat(20_000),
  ]);
  await shows("… 100000 characters in all");
  type("/re");
  await shows("/resume /reset /restore /retry");
  type("t\t");
  await prompts("> /retry");
});

test("a script shows the call that is being written, and then a bounded row for each call", async () => {
  const { opened, open } = gate();
  const code = `await tools.read({ path: "none" }).catch(() => {});\nfor (let n = 0; n < 60; n++) await tools.read({ path: "a.txt" });\nreturn "all read"`;
  const space = await agentSpace([{ calls: [["codemode", { code }]], pause: opened, at: "a.txt" }], {
    files: { "a.txt": "A" },
  });
  const { type, shows, text, exit } = await onScreen(space);
  type("Go\r");
  await shows("Writing a script: a call of read");
  open();
  await shows(/│ return "all read"\n {2}✗ read none {2}failed.*61 calls: 1 failed, 60 done.*→ all read\n\nDone\./s);
  expect(text().match(/✓ read a\.txt/g)).toHaveLength(20);
  expect(text()).not.toContain("Writing a script");

  await exit();
  const resumed = await onScreen(space, ["--resume", /conversation (\w{8})/.exec(text())[1]]);
  await resumed.shows(/> Go.*│ return "all read".*✓ read a\.txt.*… 61 calls\. .*→ all read\n\nDone\./s);
});

test("a message ends the wait, the cell goes on between turns, and Esc stops it", async () => {
  const code = `notify("started");
    while ((await tools.list_dir({ path: "." }).then(JSON.stringify)).includes("go.txt") === false) await new Promise((r) => setTimeout(r, 100));
    notify("asking");
    await tools.write({ path: "b.txt", content: "B" });
    await new Promise((r) => setTimeout(r, 1e6));`;
  const space = await agentSpace([exec(`// @exec: {"yield_time_ms": 600000}\n${code}`), { text: "It runs on." }], EXEC);
  const { type, shows, answer, text } = await onScreen(space);
  type("Go\r");
  await shows("note: started");
  type("How is it?\r");
  await shows(/→ still running.*It runs on\..*1 script still running/s);
  expect(sent(space.model.requests[1])).toContain("How is it?");
  await space.shell("touch go.txt");
  await answer("Allow?", "y");
  await shows(/It runs on\..*continued.*note: asking.*Allow\? y/s);
  type(KEY.escape);
  await shows(/→ terminated\n\n>$/);
  expect(text()).not.toContain("script still running");
});

test("Ctrl-C stops a turn, then clears the field, and twice more exits", async () => {
  const space = await agentSpace([{ text: "Some words that never end", pause: NEVER }, { text: "Back." }]);
  const { type, shows, prompts, enter, ended, stdin, terminal } = await onScreen(space);
  type("Go\r");
  await shows("Some");
  type(`draft${KEY.ctrlC}`);
  await shows(/Stopped\.\n\n> draft$/);
  type(KEY.ctrlC);
  await prompts(">");
  await enter("/retry", "Back.");
  type(KEY.ctrlC);
  await shows("Ctrl-C again");
  type(KEY.ctrlC);
  expect((await ended).code).toBe(0);
  await shows(/\n\nTo go on: toolcell --resume \w{8}$/);
  expect([stdin.isRaw, terminal.modes.bracketedPasteMode]).toEqual([false, false]);
});

test("conversations are branched, listed, deleted, restored, reset and cleared", async () => {
  const replies = ["Alpha.", "Beta.", "Gamma.", "Delta."].map((text) => ({ text }));
  const space = await agentSpace(replies);
  const { enter, type, answer, prompts, shows, text, exit } = await onScreen(space);
  const [, first] = /conversation (\w{8})/.exec(text());
  await enter("one", "Alpha.");
  await enter("two", "Beta.");
  await enter("/branch 1", `A branch of ${first}`);
  await prompts("> two");
  await enter(" again", "Gamma.");
  expect(sent(space.model.requests[2])).toEqual(["one", "two again"]);
  await enter("/list", new RegExp(`\\* \\w{8} .* \\(branch\\) one\\n  ${first} .* one`));
  await enter(`/resume ${first}`, /Resumed.*Beta\./s);
  await enter("/delete", "A new conversation");
  await enter(`/resume ${first}`, "is deleted");
  await enter("/list deleted", new RegExp(`deleted\\n  ${first}`));
  await enter(`/restore ${first}`, /Restored.*Beta\./s);
  await enter("/reset\r/model test/two\r/tools read\r/tmp is full", "Delta.");
  const { model, tools } = space.model.requests[3];
  expect([model, tools.length, sent(space.model.requests[3])]).toEqual(["two", 1, ["/tmp is full"]]);
  type("/clear\r");
  await answer("Go on? (y/N)", "");
  await exit();

  const resumed = await onScreen(space, ["--resume", first]);
  await resumed.shows(/test\/two.*> two\n\nBeta\.\n\nReset.*> \/tmp is full\n\nDelta\./s);
  resumed.type("/clear\r");
  await resumed.answer("Go on? (y/N)", "y");
  await resumed.enter("/retry", /cleared.*nothing to go on from/s);
  await shows("To go on");
});

test("a turn that another process has had is shown with its message", async () => {
  const space = await agentSpace([{ text: "Alpha." }, { text: "Beta." }, { text: "Gamma." }]);
  const { enter, text } = await onScreen(space);
  await enter("one", "Alpha.");
  await space.toolcell(["-p", "two", "--resume", /conversation (\w{8})/.exec(text())[1]]);
  await enter("three", /> two\n\nBeta\.\n\nGamma\./);
  expect(text().match(/> \w+/g)).toEqual(["> one", "> three", "> two"]);
});

test("a mistyped command says what to type, and reaches no model", async () => {
  const space = await agentSpace([]);
  const { enter, ended } = await onScreen(space);
  for (const [line, reply] of [
    ["/compcat", "Did you mean /compact?"],
    ["/resume", "needs an id"],
    ["/resume zzz", "There is no conversation"],
    ["/branch x", "how many messages"],
    ["/new one", "takes nothing"],
    ["/model nobody/x", /> \/model nobody\/x\n.*nobody/],
    ["/stop", "Nothing is running."],
    ["/HELP", /\/branch \[N\].*Ctrl-D/s],
    ["/model", "* test/one"],
    ["/tools", /is given: .*codemode/],
    ["/usage", "0 in · 0 out"],
    ["/exit", "/exit"],
  ]) {
    await enter(line, reply);
  }
  expect([(await ended).code, space.model.requests]).toEqual([0, []]);
});

test("no escape in a model's text, a script, a name, a result or a title reaches the terminal", async () => {
  const evil = "\x1b]0;owned\x07\x9b2J\u202e";
  const code = `// ${evil}\nconst evil = ${JSON.stringify(evil)};\nnotify(evil); await tools.write({ path: evil, content: evil }).catch(() => {}); text(evil)`;
  const options = [{ label: evil, description: evil }, { label: "b" }];
  const calls = [
    ["exec", { code }],
    [evil, {}],
    ["AskUserQuestion", { questions: [{ question: evil, header: evil, options }] }],
  ];
  const space = await agentSpace([{ text: `a${evil}`.repeat(9), calls }], EXEC);
  const { type, answer, shows, enter, titles, text } = await onScreen(space);
  type(`${pasted(evil)}\r`);
  await answer("Allow?", "n");
  await answer("Answer:", "1");
  await shows("Done.");
  await enter("/list", /\* \w{8}/);
  expect(titles).toEqual([]);
  expect(text()).toMatch(/^toolcell in .*note: \\u001b\]0;owned/s);
  expect(text()).not.toContain("\u202e");
});

test("a dumb terminal gets no escape sequence", async () => {
  const space = await agentSpace([{ calls: [["bash", { command: "echo hi" }]] }], { variables: { TERM: "dumb" } });
  const { type, answer, shows, terminal } = await onScreen(space);
  const sequences = [];
  for (const final of "AGJKh") terminal.parser.registerCsiHandler({ final }, () => sequences.push(final) > 0);
  type("Gx\x7fo\n");
  await answer("Allow?", "y");
  await shows(/> Go\n.*allow this call.*✓ bash echo hi.*Done\./s);
  expect(sequences).toEqual([]);
});
