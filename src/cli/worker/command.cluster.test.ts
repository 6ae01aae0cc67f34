import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { BASELINE, NO_TERMINAL, workspace } from "../../../test/fixtures/cli.ts";
import { connect } from "../../../test/fixtures/clients.ts";
import { clusterNodes } from "../../../test/fixtures/nodes.ts";
import { NO_POSTGRES, newDatabase } from "../../../test/fixtures/postgres.ts";
import { fixture, scratch } from "../../../test/fixtures/servers.ts";
import { NO_TEMPORAL, newQueue } from "../../../test/fixtures/temporal.ts";

test.skipIf(NO_POSTGRES || NO_TEMPORAL || NO_TERMINAL)(
  "a cell outlasts its front end and its worker, whose drain waits for the approved write in flight",
  async () => {
    const [ledger, gate] = ["ledger", "gate"].map((name) => join(scratch(), name));
    writeFileSync(ledger, "");
    const config = { mcpServers: { books: { ...fixture("gated"), env: { LEDGER: ledger } } } };
    const url = await newDatabase();
    const nodes = clusterNodes({ url, queue: newQueue(), config, flags: [BASELINE] });
    onTestFinished(nodes.close);
    const [front, worker] = await Promise.all([nodes.front(), nodes.worker()]);
    expect(await Promise.all([front.probe(), worker.probe()])).toEqual([200, 200]);
    const operator = workspace({}, { TOOLCELL_HOME: nodes.newProfile() });
    expect((await operator.inProcess(["doctor"])).stdout).toContain("polled by 1 worker");

    const headers = { Authorization: (await front.says(/Bearer \S+/))[0] };
    const { cellId, output } = await (await connect("v2 modern", { url: `${front.url}/mcp`, headers })).exec(
      `text((await tools.mcp__books__write({ until: ${JSON.stringify(gate)} })).content[0].text);
       text((await tools.mcp__books__say({ text: "and on" })).content[0].text);`,
    );
    expect(output).toContain("toolcell approvals");
    const person = operator.terminal("toolcell approvals");
    await person.answer("y\n");
    await expect.poll(() => readFileSync(ledger, "utf8")).toContain("gate");

    for (const node of [front, worker]) node.signal("SIGTERM");
    await worker.says(/"draining"/);
    expect(await front.ended).toBe(0);
    expect(await Promise.all([worker.probe(), worker.probe("/healthz")])).toEqual([503, 200]);
    expect(await (await fetch(`${worker.url}/metrics`)).text()).toMatch(/^toolcell_server_up\{server="books"\} 1$/m);
    writeFileSync(gate, "");
    expect(await worker.ended).toBe(0);
    const lines = worker.seen.stderr.trimEnd().split("\n");
    expect(lines.map((line) => JSON.parse(line)).filter(({ level }) => level !== "info")).toEqual([]);

    const [next] = await Promise.all([nodes.front(), nodes.worker()]);
    const result = await (await connect("v2 modern", { url: `${next.url}/mcp`, headers })).wait(cellId);
    expect(result.output).toMatch(/^Script completed.*write 1\nand on$/s);
    expect(readFileSync(ledger, "utf8").split("\n")).toHaveLength(2);
  },
);
