// The page's figures are those of the package and the command line, and agree with one another.
import { writeFileSync } from "node:fs";
import { expect, type Locator } from "@playwright/test";
import { type Replay, type ReplayRun, replay, Session } from "ebbline";
import { transformSync } from "esbuild";
import { example } from "../src/example.ts";
import { answer, call, callTitle, figures, fileName, history, open, python, settled, test, upload } from "./page.ts";

const OF_THE_EXAMPLE = replay(example(), { settings: { window: 64_000 }, policies: ["balanced", "never_compact"] });
const [BALANCED, NEVER] = OF_THE_EXAMPLE.runs as [ReplayRun, ReplayRun];
/** The calls that fold old rounds, counted from 1 as the page does. */
const FOLDS = BALANCED.calls.flatMap(({ edits }, index) =>
  edits.some(({ tier }) => tier === "snip") ? [index + 1] : [],
);
const SHORTER = example(["invoice", "tax", "ledger", "refund"]);

async function numbers(locator: Locator): Promise<number[]> {
  return Array.from((await locator.innerText()).matchAll(/\d[\d,]*/g), ([digits]) =>
    Number(digits.replaceAll(",", "")),
  );
}

test("the first screen says what this is, gives the answer, and links to the manual", async ({ page }) => {
  await page.goto("/");
  await settled(page);
  const [own, whole] = [BALANCED, NEVER].map(({ dollars }) => Math.round(100 * (dollars ?? 0))) as [number, number];
  const share = Math.round(100 * (1 - BALANCED.cost / NEVER.cost));
  await expect(answer(page)).toContainText(
    `With the Balanced preset$${((whole - own) / 100).toFixed(2)} saved (${share}%)`,
  );
  await expect(answer(page)).toContainText(`${BALANCED.totals.out_of_view} of 97 calls out of viewOut of view means`);
  await expect(answer(page)).toContainText(/would overflow .* Summarising near the limit.* would cost \$\d/);
  for (const part of [answer(page), page.getByText("Ebbline trims")]) await expect(part).toBeInViewport({ ratio: 1 });
  await expect(page.getByText("Synthetic example")).toBeVisible();
  await expect(page.locator(".chart canvas")).toHaveCount(4);
  await expect(page.getByText("summaries are stand-ins of at most 2,000 tokens")).toBeVisible();
  await page.getByRole("link", { name: "Read the manual" }).click();
  await page.locator('a[href="docs/replay.html"]').first().click();
  await expect(page.getByRole("heading", { level: 1 })).toContainText("Replay");
});

test("a file opens with the command line's totals, whatever the example's settings were", async ({ page }, info) => {
  const path = info.outputPath("request.json");
  writeFileSync(path, JSON.stringify({ ...JSON.parse(SHORTER), max_tokens: 64_000 }));
  await page.goto("/#window=64000&preset=frugal&pause.5=20&snip=off&call=9");
  await page.getByLabel("Choose a file").setInputFiles(path);
  await expect(fileName(page)).toHaveText("request.json");
  await settled(page);
  const printed = python("-m", "ebbline", "replay", path).split("\n\n")[1]?.split("\n").slice(1);
  const shown = (await figures(page)).map((row) => row.map((cell) => cell?.replace("%", "")));
  expect(shown).toHaveLength(7);
  expect(shown).toEqual(printed?.map((line) => line.split(/ +/).slice(1)));
  await expect(page.getByLabel("Window")).toHaveValue("");
});

test("a call shows what its own edit did, beside the messages that it removed", async ({ page }) => {
  const [first, second] = FOLDS;
  await page.goto(`/#window=64000&call=${second}`);
  await settled(page);
  const edit = page.getByRole("region", { name: "Edit by Snip" });
  const [left = 0, written = 0] = await numbers(edit.locator("p").first());
  await expect(page.locator(".reasons .acted")).toContainText(`tokens freed ${(left - written).toLocaleString("en")}`);
  await expect(edit.getByLabel("What stayed")).toContainText("These words set the task.");
  await expect(edit.getByLabel("What stayed")).toContainText("the retention model expects");
  await expect(edit.getByLabel("What the model reads")).toContainText("Generated record of earlier messages");
  // An earlier ledger and its bridge may leave ahead of the messages.
  const departed = edit.getByLabel("What left").getByRole("option");
  await expect(departed.filter({ hasText: /^m\d+/ }).first()).toBeAttached();

  await page.getByLabel("Changes only").check();
  const rows = history(page)
    .getByRole("option")
    .filter({ hasText: /^m\d+–m\d+/ });
  await expect(rows).toHaveText([
    new RegExp(`Snip, call ${first}.*written at call ${second}`),
    new RegExp(`Snip, call ${second}`),
  ]);
  // The ledger stands once, beside the first messages that the second fold removes.
  const withLedger = history(page).getByRole("option").filter({ hasText: "Generated record" });
  await expect(withLedger).toHaveText(new RegExp(`Snip, call ${second}.*Generated record`, "s"));
  const [earlier, later] = [await numbers(rows.first().locator("b")), await numbers(rows.last().locator("b"))];
  expect(later[0]).toBe((earlier[1] ?? 0) + 1);
  expect((await numbers(page.locator(".titles")))[1]).toBe(BALANCED.calls[(second ?? 0) - 1]?.tokens);
});

test("while no edit pays, the call says so, and what one would free", async ({ page }) => {
  await page.goto("/#window=64000&call=18");
  await expect(call(page)).toContainText("This call edits nothing. No edit pays yet");
  await expect(call(page)).toContainText("would free");
  await expect(call(page)).not.toContainText(/Another tier was enough|freed/);
  await page.getByLabel("Changes only").check();
  await expect(history(page)).toHaveText("Nothing has been changed so far.");
});

test("with thinking and no edit, before is after, and the rows add up", async ({ page }) => {
  const thought = { type: "thinking", thinking: "Let me see. ".repeat(50), signature: "s" };
  const reply = { role: "assistant", content: [thought, { type: "text", text: "Four." }] };
  const messages = [{ role: "user", content: "Two and two?" }, reply, { role: "user", content: "Sure?" }];
  await open(page, "thinking.json", JSON.stringify({ model: "claude-sonnet-4-0", messages }));
  const [before, after] = await numbers(page.locator(".titles"));
  const sizes = await history(page).locator(".side:first-child .size").allInnerTexts();
  expect([after, sizes.reduce((sum, size) => sum + Number.parseInt(size, 10), 0)]).toEqual([before, before]);
  await expect(call(page)).toContainText(`${before} tokens sent`);

  await upload(page, "empty.json", '[{"role": "user", "content": ""}]');
  await expect(callTitle(page)).toHaveText("Call 1 of 1");
  await settled(page);
  await expect(answer(page)).toContainText(/\$0\.000\d+ more.*Nothing was edited/);
  await expect(page.locator("main")).not.toContainText(/NaN|Infinity|∞/);
});

test("a copied snippet makes the requests that the page shows", async ({ page, context }, info) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await open(page, "short.json", SHORTER);
  await page.getByLabel("Window").fill("40k");
  await page.getByRole("checkbox", { name: "Collapse" }).uncheck();
  await expect(page.locator(".code")).toContainText('tiers={"collapse": False}');
  await settled(page);
  const { runs }: Replay = replay(SHORTER, { settings: { window: 40_000, tiers: { collapse: false } } });
  expect((await figures(page))[0]?.[0]).toBe(runs[0]?.cost.toLocaleString("en"));
  const copy = async (language: string): Promise<string> => {
    await page.getByLabel("Language").selectOption(language);
    await page.getByRole("button", { name: "Copy" }).click();
    await expect(page.getByRole("button", { name: "Copied" })).toBeVisible();
    return page.evaluate(() => navigator.clipboard.readText());
  };

  const { calls, messages, ...head } = JSON.parse(SHORTER);
  const code = transformSync((await copy("TypeScript")).replace(/^import .*/, ""), { loader: "ts" }).code;
  const [session, prepare] = new Function("Session", "callModel", `${code} return [session, prepare];`)(
    Session,
    () => "",
  );
  const inNode: number[] = [];
  for (const { upto, at } of calls) {
    await prepare({ ...head, messages: messages.slice(0, upto) }, { now: at });
    inNode.push(session.plan.tokens_after);
    const [input, read] = [session.plan.tokens_after, session.plan.tokens_cached];
    await session.observe(
      { input_tokens: 0, cache_read_input_tokens: read, cache_creation_input_tokens: input - read },
      { now: at },
    );
  }
  writeFileSync(info.outputPath("short.json"), SHORTER);
  const script = `def call_model(request, job): return ""
${await copy("Python")}
import json, sys
body = json.load(open(sys.argv[1]))
for call in body.pop("calls"):
    prepare({**body, "messages": body["messages"][: call["upto"]]}, now=call["at"] / 1000)
    print(tokens := session.plan["tokens_after"])
    read = session.plan["tokens_cached"]
    session.observe({"input_tokens": 0, "cache_read_input_tokens": read, "cache_creation_input_tokens": tokens - read}, now=call["at"] / 1000)`;
  expect(python("-c", script, info.outputPath("short.json")).trim().split("\n").map(Number)).toEqual(inNode);
  expect(runs[0]?.totals.edited).toBeGreaterThan(0);
  for (const [index, { tokens }] of (runs[0]?.calls ?? []).entries()) {
    expect(Math.abs((inNode[index] ?? 0) / tokens - 1), `call ${index + 1}`).toBeLessThan(0.01);
  }
});
