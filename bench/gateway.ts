// What the gateway adds to one MCP call, and whether 50 clients at once stay apart.
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Client } from "@modelcontextprotocol/client";
import { echoServer, Rig, reference, relayTo, textOf } from "./gateway/rig.ts";
import { median, printTable, timeMs } from "./lib/measure.ts";

const TARGET = 2.5;
const [WARM_UP, ROUNDS, BLOCK] = [10, 20, 50];
const [CLIENTS, USERS, STEPS] = [50, 10, 20];

interface Case {
  name: string;
  server: string;
  tool: string;
  /** No two calls have the same arguments, and no two scripts the same text. */
  args(n: number): Record<string, unknown>;
  /** What the answer must contain. */
  expected(n: number): string;
}

const ECHO = { tool: "echo", args: (n: number) => ({ message: `call ${n}` }), expected: (n: number) => `call ${n}` };

/** The ways take turns, in blocks, so that a change in the machine's load falls on all of them. */
async function compare(
  { name, server, tool, args, expected }: Case,
  direct: Client,
  gateway: Client,
  relay?: Client,
): Promise<string[]> {
  const full = `mcp__${server}__${tool}`;
  const script = (n: number): string => `text((await tools.${full}(${JSON.stringify(args(n))})).text)`;
  const ways = [
    (n: number) => direct.callTool({ name: tool, arguments: args(n) }),
    (n: number) => gateway.callTool({ name: full, arguments: args(n) }),
    (n: number) => gateway.callTool({ name: "exec", arguments: { code: script(n) } }),
    ...(relay ? [(n: number) => relay.callTool({ name: tool, arguments: args(n) })] : []),
  ].map((call) => ({ call, times: [] as number[] }));
  let n = 0;
  for (let round = -WARM_UP; round < ROUNDS; round++) {
    for (const { call, times } of ways) {
      for (let i = 0; i < BLOCK; i++) {
        const start = performance.now();
        const result = await call(++n);
        if (round >= 0) times.push(performance.now() - start);
        if (result.isError || !textOf(result).includes(expected(n))) throw new Error(`${name}: ${textOf(result)}`);
      }
    }
  }
  const [alone = 0, passed = 0, scripted = 0, relayed] = ways.map(({ times }) => median(times));
  const ratio = scripted / alone;
  const figures = [alone, relayed, passed, scripted, ratio].map((figure) => figure?.toFixed(2) ?? "");
  return [name, ...figures, ratio <= TARGET ? "met" : "missed"];
}

async function overhead(rig: Rig): Promise<void> {
  const page = join(rig.folder, "page.txt");
  writeFileSync(page, "A line of a file.\n".repeat(100));
  const servers = {
    everything: reference("everything"),
    files: reference("filesystem", rig.folder),
    echo: echoServer(),
  };
  rig.configure(
    Object.fromEntries(Object.entries(servers).map(([name, own]) => [name, { ...own, exposure: "direct" }])),
  );
  const cases: (Case & { server: keyof typeof servers })[] = [
    { name: "stdio: echo", server: "everything", ...ECHO },
    {
      name: "stdio: read a file",
      server: "files",
      tool: "read_text_file",
      args: (n) => ({ path: page, head: 100 + n }),
      expected: () => "A line of a file.",
    },
    {
      name: "stdio: write a file",
      server: "files",
      tool: "write_file",
      args: (n) => ({ path: join(rig.folder, "out.txt"), content: `call ${n}` }),
      expected: () => "Successfully wrote",
    },
  ];
  const rows = [
    [
      "Median ms",
      "Direct",
      "A bare relay",
      "Direct tool of the gateway",
      "Script",
      "Script / direct",
      `At most ${TARGET}`,
    ],
  ];
  const gateway = await rig.overStdio(rig.toolcell("mcp"));
  for (const own of cases) {
    const server = servers[own.server];
    rows.push(await compare(own, await rig.overStdio(server), gateway, await rig.overStdio(relayTo(server))));
  }

  rig.configure({ echo: { ...servers.echo, exposure: "direct" } });
  const headers = { Authorization: `Bearer ${rig.token("bench")}` };
  const [plain, served] = [
    await rig.listen(echoServer("http")),
    await rig.listen(rig.toolcell("serve", "--port", "0")),
  ];
  const own = { name: "HTTP, 2026-07-28: echo", server: "echo", ...ECHO };
  rows.push(await compare(own, await rig.overHttp(plain, "new"), await rig.overHttp(served, "new", headers)));
  printTable(rows);
}

/** Each user has several clients, and every user's conversations have the same names. Half of the clients are old. */
async function crowd(rig: Rig): Promise<void> {
  rig.configure({ everything: reference("everything") });
  const tokens = Array.from({ length: USERS }, (_, user) => rig.token(`user${user}`));
  const url = await rig.listen(rig.toolcell("serve", "--port", "0"));
  const members = await Promise.all(
    Array.from({ length: CLIENTS }, async (_, index) => {
      const place = Math.floor(index / USERS);
      const era = (index + place) % 2 === 0 ? "old" : "new";
      const headers = { Authorization: `Bearer ${tokens[index % USERS]}` };
      const named = era === "new" ? { ...headers, "Toolcell-Conversation": `c${place}` } : headers;
      return { client: await rig.overHttp(url, era, named), secret: randomUUID(), cellId: "none" };
    }),
  );
  const seen = { requests: 0, errors: 0, leaks: 0 };
  const steps = async ([index, own]: [number, (typeof members)[0]]): Promise<void> => {
    const call = async (name: string, args: Record<string, unknown>, expected: string): Promise<string> => {
      const text = await own.client.callTool({ name, arguments: args }).then(textOf, String);
      seen.requests++;
      if (!text.includes(expected) && seen.errors++ < 3) console.error(`Expected "${expected}", and got: ${text}`);
      if (members.some((other) => other !== own && text.includes(other.secret))) seen.leaks++;
      return text;
    };
    const code = `yield_control();
      const { text: echoed } = await tools.mcp__everything__echo({ message: inputs.secret });
      const all = [...(load("all") ?? []), echoed];
      store("all", all); text(all.length + " of " + [...new Set(all)].join() + ".")`;
    for (let step = 1; step <= STEPS; step++) {
      const started = await call("exec", { code, inputs: { secret: own.secret } }, "Script running");
      own.cellId = /cell ID (\w+)/.exec(started)?.[1] ?? "none";
      // A client of the same user, and one of another user in a conversation of the same name.
      const other = members[(index + (step % 2 === 0 ? USERS : 2)) % CLIENTS];
      await call("wait", { cell_id: other?.cellId, terminate: true }, "not found");
      await call("wait", { cell_id: own.cellId, yield_time_ms: 50_000 }, `${step} of Echo: ${own.secret}.`);
    }
  };
  const ms = await timeMs(() => Promise.all([...members.entries()].map(steps)));
  printTable([
    ["Clients at once", "Users", "Requests", "Errors", "Results with another's data", "Requests a second"],
    [CLIENTS, USERS, seen.requests, seen.errors, seen.leaks, Math.round((1000 * seen.requests) / ms)],
  ]);
  if (seen.errors + seen.leaks > 0) process.exitCode = 1;
}

for (const part of [overhead, crowd]) {
  const rig = new Rig();
  await part(rig).finally(() => rig.close());
}
