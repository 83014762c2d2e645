import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { applyPlan, FileStore, planCompaction, Session } from "ebbline";
import { PostgresStore } from "ebbline/postgres";
import { assertPaired, body, history, json, open, resultText, round, START, tokens } from "./support/conversation.js";
import { PYTHON, ROOT, startPostgres, temporaryFolder } from "./support/places.js";

const FIXTURES = join(ROOT, "tests/fixtures");

describe("plans", () => {
  const read = (name) => readFileSync(join(FIXTURES, "plans", name), "utf8");

  test("are byte for byte those of the fixtures", () => {
    const plans = readdirSync(join(FIXTURES, "plans")).filter((name) => name.endsWith(".plan.json"));
    assert.ok(plans.length > 0);
    for (const name of plans) {
      const input = JSON.parse(read(name.replace(".plan.json", ".json")));
      assert.equal(json(planCompaction(input.history, input.cache_state, input.now)), read(name).trimEnd(), name);
    }
  });

  test("apply to their own history, and to no other", () => {
    const input = { request: body(history(60)), settings: { window: 8000 } };
    const plan = planCompaction(input, null, new Date(START));
    const request = applyPlan(input, plan);
    assertPaired(request);
    assert.ok(tokens(request) <= 7000);
    assert.throws(() => applyPlan(body(history(1)), plan), { code: "invalid_plan" });
  });
});

test("the first release's log opens, and goes on", async () => {
  const root = temporaryFolder();
  cpSync(join(FIXTURES, "log-v1"), root, { recursive: true });
  const store = new FileStore(root);
  const ids = await store.list();
  assert.ok(ids.length > 0);
  for (const id of ids) {
    const session = new Session({ store, id });
    const messages = await session.history();
    assert.ok(messages.length > 0);
    messages.push({ role: "user", content: "Go on." });
    await session.prepare(body(messages));
    assert.deepEqual(await new Session({ store, id }).history(), messages);
  }
});

describe("Python and Node take turns on one log", () => {
  const TURN = `
import json, sys
from ebbline import FileStore, Session
from ebbline.postgres import PostgresStore

turn = json.load(sys.stdin)
store = {"file": FileStore, "postgres": PostgresStore}[turn["kind"]](turn["place"])
session = Session(format="anthropic", window=8000, store=store, id=turn["id"])
found = session.history()
requests = [session.prepare(body, now=now / 1000) for body, now in turn["steps"]]
json.dump({"found": found, "requests": requests}, sys.stdout)
`;
  const messages = [...history(0), ...round("big", `é\u2028🌊\r\n${resultText(0, 2000)}`), ...history(60).slice(1)];
  const steps = Array.from({ length: 60 }, (_, step) => [body(messages.slice(0, 3 + 2 * step)), START + step * 1000]);

  async function nodeTurn(session, part) {
    const [found, requests] = [await session.history(), []];
    for (const [request, now] of part) requests.push(await session.prepare(request, { now }));
    return { found, requests };
  }

  for (const [kind, Store, makePlace] of [
    ["file", FileStore, temporaryFolder],
    ["postgres", PostgresStore, () => startPostgres().url],
  ]) {
    test(`in a ${kind} store, and send what one of them would alone`, async () => {
      const [place, id] = [makePlace(), "Run/é 1"];
      const { requests: expected } = await nodeTurn(open(), steps);
      for (let first = 0; first < 60; first += 15) {
        const part = steps.slice(first, first + 15);
        const { found, requests } =
          first % 30 === 0
            ? JSON.parse(execFileSync(PYTHON, ["-c", TURN], { input: json({ kind, place, id, steps: part }) }))
            : await nodeTurn(open({ store: new Store(place), id }), part);
        assert.deepEqual(found, steps[first - 1]?.[0].messages ?? []);
        assert.equal(json(requests), json(expected.slice(first, first + 15)));
      }
    });
  }
});
