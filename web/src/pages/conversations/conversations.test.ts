import { afterAll, expect, test } from "vitest";
import { exec } from "../../../../test/fixtures/agent.ts";
import { NO_BROWSER, seriousFaults, visit } from "../../../../test/fixtures/browser.ts";
import { gate, room, serveChats, start } from "../../../../test/fixtures/conversations.ts";
import { png } from "../../../../test/fixtures/media.ts";

const served = await serveChats(afterAll);
const { script, ada, bob } = served;
const HOSTILE = "<img src=x onerror=alert(1)>";

test.skipIf(NO_BROWSER)("a turn shows as it happens, also after a reload, and an edit makes a branch", async () => {
  const midway = gate();
  const code = `await tools.mcp__kit__write({ note: "${HOSTILE} at length" });\nimage("data:image/png;base64,${png()}");`;
  const questions = [{ question: "Which colour?", options: [{ label: "Red" }, { label: "Blue" }] }];
  const server = await script(
    { text: "I will write it.", ...exec(code), at: "length", pause: midway.opened },
    { calls: [["AskUserQuestion", { questions }]] },
    { text: `**Written** ${HOSTILE} ![pixel](${served.url}/pixel.png) [link](javascript:alert(1))` },
  );
  const page = await visit(served, ada, "/conversations");
  const [field, log] = [page.getByRole("textbox", { name: "Message", exact: true }), page.getByRole("log")];
  await field.fill("Write a note");
  await field.press("Shift+Enter");
  await field.press("Enter");
  await log.getByText("Writing a call of mcp__kit__write").waitFor();
  await field.fill("Unsent");
  const seen = await log.innerText();
  await page.reload();
  await log.getByText("Writing a call of mcp__kit__write").waitFor();
  expect([await log.innerText(), await field.inputValue()]).toEqual([seen, "Unsent"]);

  midway.open();
  await log.getByRole("button", { name: /^Allow/ }).click();
  await log.getByLabel("Blue").check();
  await log.getByRole("button", { name: "Answer" }).click();
  await log.getByText(`Written ${HOSTILE}`).waitFor();
  expect(server.results().at(-1).text).toContain("Blue");
  expect(await log.getByRole("list", { name: "Calls" }).innerText()).toContain(HOSTILE);
  expect([await log.getByText("I will write it.").count(), await log.locator("[href^=javascript]").count()]).toEqual([
    1, 0,
  ]);
  await expect.poll(() => log.locator("img").evaluateAll((all) => all.map((image) => image.naturalWidth))).toEqual([1]);
  expect(await seriousFaults(page)).toEqual([]);

  await log.getByRole("button", { name: "Edit in a branch" }).click();
  await log.getByRole("textbox").fill("Write nothing");
  await page.keyboard.press("Enter");
  await log.getByText("Done.").waitFor();
  await page.getByRole("link", { name: "Parent" }).click();
  await log.getByText("Write a note").waitFor();
});

test.skipIf(NO_BROWSER)("a page that was cut off catches up, follows the end until scrolled, and shares", async () => {
  const [first, second] = [gate(), gate()];
  const lines = (word) => Array.from({ length: 40 }, (_, line) => `${word} ${line}.`).join("\n\n");
  await script({ text: lines("Early"), pause: first.opened }, { text: lines("Late"), pause: second.opened });
  const chat = await start(ada, { message: "Count" });
  const page = await visit(served, ada, `/conversations/${chat.id}`);
  const log = page.getByRole("log");
  const fromEnd = () => log.evaluate((view) => view.scrollHeight - view.scrollTop - view.clientHeight);
  await log.getByText("Early 3.").waitFor();
  await page.getByRole("button", { name: "Conversation settings" }).click();
  await page.getByLabel("Members").selectOption("bob");
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByText("ada, bob").waitFor();
  await room(bob, chat.id).send("Me next");
  await log.getByText("Queued").waitFor();

  await page.context().setOffline(true);
  first.open();
  await chat.until(({ live }) => live.turn?.user === "bob" && live.reply?.parts.length);
  await page.context().setOffline(false);
  await log.getByText("Late 3.").waitFor();
  await expect.poll(fromEnd).toBeLessThan(2);
  await log.press("Home");
  await page.getByRole("button", { name: "Go to the end" }).waitFor();
  second.open();
  await log.getByText("Late 39.").waitFor();
  expect(await fromEnd()).toBeGreaterThan(100);
  expect((await log.innerText()).match(/(Early|Late) \d+\./g).join("\n\n")).toBe(
    `${lines("Early")}\n\n${lines("Late")}`,
  );
});
