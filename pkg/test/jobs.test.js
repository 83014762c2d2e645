import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { FileStore, MemoryStore } from "ebbline";
import {
  assertPaired,
  body,
  FlakyStore,
  gate,
  history,
  json,
  NO_FOLDING,
  open,
  play,
  prepare,
  recall,
  resultText,
  round,
  SUMMARY,
  tokens,
} from "./support/conversation.js";
import { temporaryFolder } from "./support/places.js";

const NOTES = `# Goals\nRead the logs.\n\n# Work done\n${SUMMARY}`;
const MEMORY = { ...NO_FOLDING, memory: { start_tokens: 3000 } };

/** A session that keeps notes, with a model that answers once `reply` is opened. */
function noting(options) {
  const [jobs, reply] = [[], gate()];
  const complete = (request, job) => {
    jobs.push({ ...job, request });
    return reply;
  };
  return { session: open({ window: 32_000, tiers: MEMORY, complete, ...options }), jobs, reply };
}

describe("background jobs", () => {
  test("bg-race: one job starts in observe, the agent does not wait, and later messages survive it", async () => {
    const { session, jobs, reply } = noting();
    await play(session, 20, 30);
    assert.deepEqual(
      jobs.map((job) => job.kind),
      ["notes"],
    );
    assertPaired(jobs[0].request);
    assert.equal(await session.drain({ timeout: 10 }), false);
    reply.open(NOTES);
    assert.equal(await session.drain(), true);
    assert.match(session.notes, /workers idle/);
    assert.deepEqual(await session.history(), history(30));
  });

  test("with notes ready, a full window compacts with no model call inside prepare", async () => {
    const { session, jobs, reply } = noting({ background: "manual" });
    reply.open(NOTES);
    let request;
    for (let rounds = 20; !json(request ?? {}).includes("workers idle"); rounds += 2) {
      assert.ok(rounds < 200, "the notes were never used");
      const before = jobs.length;
      [request] = await play(session, rounds, rounds);
      assert.equal(jobs.length, before);
      await session.drain();
    }
    assert.ok(session.plan.edits.some((edit) => edit.tier === "memory"));
  });

  test("there are none when they are off", async () => {
    const { session, jobs } = noting({ background: "off" });
    await play(session, 20, 22);
    assert.equal(await session.drain(), true);
    assert.deepEqual(jobs, []);
  });

  test("a result whose messages were rewound is discarded", async () => {
    const { session, jobs, reply } = noting();
    await play(session, 30, 30);
    assert.equal(jobs.length, 1);
    await prepare(session, 2);
    reply.open(NOTES);
    await session.drain();
    assert.equal(session.notes, undefined);
  });

  test("a job that died with its worker is taken again once its lease has run out", async () => {
    const shared = { store: new MemoryStore(), id: "s" };
    const [first, second] = [noting(shared), noting(shared)];
    await play(first.session, 20, 20);
    await first.session.close();
    assert.equal(first.jobs[0].signal.aborted, true);
    await play(second.session, 21, 21);
    assert.deepEqual(second.jobs, []);
    const now = first.jobs[0].deadline + 1000;
    await second.session.prepare(body(history(22)), { now });
    second.reply.open(NOTES);
    await second.session.drain();
    assert.match(second.session.notes, /workers idle/);
  });

  test("a FileStore keeps the notes as a file, and a resumed session has them", async () => {
    const store = new FileStore(temporaryFolder());
    const { session, reply } = noting({ store, id: "s" });
    reply.open({ role: "assistant", content: [{ type: "text", text: NOTES }], stop_reason: "end_turn" });
    await play(session, 20, 20);
    await session.drain();
    assert.match(readFileSync(join(store.pageDir("s"), "notes.md"), "utf8"), /workers idle/);
    const resumed = open({ store, id: "s" });
    await resumed.history();
    assert.equal(resumed.notes, session.notes);
  });

  test("drain reports a result that could not be stored", async () => {
    const store = new FlakyStore();
    const { session, reply } = noting({ store });
    await play(session, 20, 20);
    Object.assign(store, { failure: new Error("disk full"), failing: ["append", "put"] });
    reply.open(NOTES);
    await assert.rejects(session.drain(), { code: "store_failed", cause: store.failure });
  });

  test("a session that is deleted during a job stays deleted", async () => {
    const store = new MemoryStore();
    const { session, reply } = noting({ store });
    await play(session, 20, 20);
    await session.delete();
    reply.open(NOTES);
    await new Promise(setImmediate);
    assert.deepEqual(await store.list(), []);
  });
});

describe("blocking jobs", () => {
  test("a full compact keeps pins once, and restores files afresh", async () => {
    const session = open({
      window: 32_000,
      tiers: NO_FOLDING,
      complete: () => SUMMARY,
      restore: async (path) => `fresh ${path}`,
    });
    await session.pin("Answer in Portuguese.");
    const sent = json(await prepare(session, 150));
    assert.ok(sent.includes(SUMMARY));
    assert.match(sent, /fresh \d+\.log/);
    assert.equal(sent.split("Answer in Portuguese.").length, 2);
    assert.deepEqual([await session.unpin("Answer in Portuguese."), await session.unpin("other")], [true, false]);
  });

  test("compact passes on its focus, and a preview leaves the view alone", async () => {
    const prompts = [];
    const complete = (request) => prompts.push(json(request)) && SUMMARY;
    const session = open({ window: 100_000, tiers: NO_FOLDING, complete });
    await prepare(session, 60);
    const plan = await session.compact({ focus: "the idle workers", preview: true });
    assert.match(prompts[0], /the idle workers/);
    assert.ok(json(plan.edits).includes(SUMMARY));
    assert.equal((await prepare(session, 61)).messages.length, history(61).length);
  });

  test("a digest stands in for a long result, which can still be recalled", async () => {
    const session = open({ window: 100_000, tiers: { digest: { tools: ["read"] } }, complete: () => SUMMARY });
    const sent = json(await session.prepare(body([...history(0), ...round(0, resultText(0, 1500))])));
    assert.ok(sent.includes(SUMMARY));
    assert.doesNotMatch(sent, /log0:1400:/);
    assert.match(await recall(session, { query: "log0:1400" }), /log0:1400:/);
  });
});

test("cache edits reach the wire through the host's encoder, and stay where they were first sent", async () => {
  const cacheEditEncoder = (request, edits) => ({ ...request, edits });
  const requests = await play(
    open({ window: 200_000, preset: "classic", tools: { read: "rerunnable" }, cacheEditEncoder }),
    0,
    25,
  );
  const [first, ...later] = requests.filter((request) => request.edits);
  assert.ok(first.edits[0].call_ids.includes("call_0"));
  assert.match(json(first), /log0:17:/);
  assert.ok(later.length > 0);
  for (const request of later) assert.deepEqual(request.edits[0], first.edits[0]);
});

test("subagents run side by side, and only their closing summaries reach the parent", async () => {
  const parent = open();
  await prepare(parent, 0);
  const summaries = await Promise.all(
    ["north", "south"].map(async (site) => {
      const child = await parent.spawn(`Survey the ${site} site.`);
      const messages = await child.history();
      assert.equal(messages.length, 1);
      for (let step = 0; step < 30; step++) {
        messages.push(...round(step, `${site}gate${step} is open\n${resultText(step)}`));
        assert.ok(tokens(await child.prepare(body(messages))) <= 7000);
      }
      assert.deepEqual(await child.history(), messages);
      return child.finish(`The ${site} site is fine.`);
    }),
  );
  assert.deepEqual(await parent.history(), history(0));
  assert.match(summaries[1], /The south site is fine\./);
  const [, ref] = summaries[1].match(/"ref":"(.+?)"/);
  const evidence = await recall(parent, { ref });
  assert.match(evidence, /southgate0 is open/);
  assert.doesNotMatch(evidence, /northgate/);
});
