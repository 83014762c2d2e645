import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import { MemoryStore } from "ebbline";
import { body, gate, history, json, NO_FOLDING, open, play, prepare, SUMMARY, tokens } from "./support/conversation.js";

const MISTAKE = new RangeError("the caller's own mistake");
const never = () => new Promise(() => {});

/** Lets mocked time run until a promise has settled. */
async function hurried(t, start) {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  let settled = false;
  const result = start().finally(() => {
    settled = true;
  });
  result.catch(() => {});
  while (!settled) {
    await nextTurn();
    t.mock.timers.tick(10_000);
  }
  return result;
}

describe("a callback that the request depends on", () => {
  const good = { redact: (text) => text, tools: () => "recall_only" };
  const misdeeds = {
    throws: [
      () => {
        throw MISTAKE;
      },
      (cause) => cause === MISTAKE,
    ],
    "rejects with no error": [() => Promise.reject("no"), (cause) => cause === "no"],
    hangs: [never, (cause) => cause.name === "timeout"],
    "returns nonsense": [() => 7, () => true],
  };
  for (const name of Object.keys(good)) {
    for (const [misdeed, [bad, isCause]] of Object.entries(misdeeds)) {
      test(`${name} ${misdeed}: callback_failed, and nothing is lost`, async (t) => {
        let callback = bad;
        const session = open({ [name]: (value) => callback(value) });
        const preparing = hurried(t, () => prepare(session, 40));
        await assert.rejects(preparing, (error) => error.code === "callback_failed" && isCause(error.cause));
        callback = good[name];
        await prepare(session, 40);
        assert.deepEqual(await session.history(), history(40));
      });
    }
  }

  test("the tools callback decides what stays", async () => {
    const stays = async (policy) => {
      const session = open({ window: 200_000, forgettingPrice: 0, tiers: { snip: false }, tools: async () => policy });
      return json(await prepare(session, 300)).includes("log0:17:");
    };
    assert.deepEqual([await stays("keep"), await stays("rerunnable")], [true, false]);
  });
});

describe("bad-summary", () => {
  const misdeeds = {
    throws: () => {
      throw MISTAKE;
    },
    hangs: never,
    "returns nothing": () => {},
    "returns a number": () => 7,
    "returns what JSON cannot hold": () => 7n,
    "returns blank text": () => " \n",
  };
  for (const [misdeed, complete] of Object.entries(misdeeds)) {
    test(`complete ${misdeed}: the failure is reported, and the view is as it was`, async (t) => {
      const events = [];
      const session = open({ window: 100_000, tiers: NO_FOLDING, complete, onEvent: (event) => events.push(event) });
      await prepare(session, 60);
      await assert.rejects(
        hurried(t, () => session.compact()),
        (error) => {
          assert.equal(error.code, "summary_failed");
          return misdeed !== "throws" || error.cause === MISTAKE;
        },
      );
      assert.ok(events.some((event) => event.type === "job" && event.failure));
      assert.doesNotMatch(json(events), /own mistake/);
      assert.equal((await prepare(session, 61)).messages.length, history(61).length);
    });
  }

  test("an agent whose summariser always throws stays inside the window", async () => {
    const session = open({ complete: misdeeds.throws });
    for (const request of await play(session, 0, 80)) assert.ok(tokens(request) <= 7000);
    assert.equal(await session.drain(), true);
  });
});

test("a restore that throws costs only a warning", async (t) => {
  const warn = t.mock.method(console, "warn", () => {});
  const session = open({
    window: 32_000,
    tiers: NO_FOLDING,
    complete: () => SUMMARY,
    restore: () => Promise.reject(MISTAKE),
  });
  assert.ok(json(await prepare(session, 150)).includes(SUMMARY));
  assert.ok(warn.mock.callCount() > 0);
});

describe("a listener", () => {
  test("that throws fails the call after its work is stored", async () => {
    let mistake = MISTAKE;
    const session = open({
      onEvent() {
        if (mistake) throw mistake;
      },
    });
    await assert.rejects(prepare(session, 40), { code: "callback_failed", place: "onEvent", cause: MISTAKE });
    mistake = undefined;
    assert.deepEqual(await session.history(), history(40));
    assert.equal(json(await prepare(session, 40)), json(await prepare(open(), 40)));
  });

  test("that rejects later is warned about", async (t) => {
    const warn = t.mock.method(console, "warn", () => {});
    await prepare(open({ onEvent: () => Promise.reject(MISTAKE) }), 1);
    await nextTurn();
    assert.equal(warn.mock.calls[0].arguments[0].cause, MISTAKE);
  });
});

describe("a store", () => {
  const misdeeds = {
    hangs: never,
    "returns nonsense": async () => "records",
    "returns parsed records": async () => [{}],
  };
  for (const [misdeed, read] of Object.entries(misdeeds)) {
    test(`that ${misdeed} is store_failed`, async (t) => {
      const session = open({ store: Object.assign(new MemoryStore(), { read }) });
      await assert.rejects(
        hurried(t, () => prepare(session, 1)),
        { code: "store_failed" },
      );
    });
  }

  test("that wrote but then failed is not written to twice", async () => {
    const store = new MemoryStore();
    const session = open({ store });
    await prepare(session, 1);
    store.append = async (...args) => {
      delete store.append;
      await store.append(...args);
      throw MISTAKE;
    };
    await assert.rejects(prepare(session, 2), { code: "store_failed", cause: MISTAKE });
    await prepare(session, 3);
    assert.deepEqual(await open({ store, id: session.id }).history(), history(3));
  });
});

describe("calling back into the session", () => {
  test("is invalid_state, also after an await and by way of another session", async () => {
    const ways = [
      (session) => session.history(),
      (session) => nextTurn().then(() => session.drain()),
      (session) => open({ redact: () => nextTurn().then(() => session.close()) }).pin("text"),
    ];
    for (const way of ways) {
      const session = open({ redact: () => way(session) });
      await assert.rejects(prepare(session, 0), (error) => {
        while (error.cause) error = error.cause;
        return error.code === "invalid_state";
      });
    }
  });

  test("is allowed to work that a callback left behind", async () => {
    const [prepared, result] = [gate(), gate()];
    const redact = (text) => {
      result.open(prepared.then(() => session.history()));
      return text;
    };
    const session = open({ redact });
    await prepare(session, 0);
    prepared.open();
    assert.deepEqual(await result, history(0));
  });

  test("is not mistaken for a call that merely overlaps a callback", async () => {
    const [entered, release] = [gate(), gate()];
    const redact = (text) => {
      entered.open();
      return release.then(() => text);
    };
    const session = open({ redact });
    const preparing = prepare(session, 0);
    await entered;
    const reading = session.history();
    release.open();
    await preparing;
    assert.deepEqual(await reading, history(0));
  });
});

test("cancelling prepare in the middle of a summary stops the model call, and loses nothing", async () => {
  const control = new AbortController();
  let first;
  const complete = (_, job) => {
    if (first) return SUMMARY;
    first = job;
    setImmediate(() => control.abort(MISTAKE));
    return never();
  };
  const session = open({ window: 32_000, tiers: NO_FOLDING, complete });
  await assert.rejects(session.prepare(body(history(150)), { signal: control.signal }), (error) => error === MISTAKE);
  assert.equal(first.signal.aborted, true);
  assert.ok(json(await session.prepare(body(history(150)))).includes(SUMMARY));
  assert.deepEqual(await session.history(), history(150));
});

describe("send", () => {
  test("returns a response though the listener throws, or the session is closed meanwhile", async (t) => {
    const warn = t.mock.method(console, "warn", () => {});
    const response = { usage: { input_tokens: 900 } };
    const session = open({ onEvent: (event) => assert.notEqual(event.type, "usage") });
    assert.equal(await session.send(body(history(1)), () => response), response);
    assert.equal(await session.send(body(history(2)), () => session.close().then(() => response)), response);
    assert.equal(warn.mock.callCount(), 2);
  });

  test("throws the provider's own error though the session can no longer record it", async () => {
    const session = open();
    await assert.rejects(
      session.send(body(history(1)), () => session.close().then(() => Promise.reject(MISTAKE))),
      MISTAKE,
    );
  });

  test("cleans the new turn of a history that the server holds", async (t) => {
    t.mock.method(console, "warn", () => {});
    const session = open({ format: "openai-responses", redact: (text) => text.replace("swordfish", "[secret]") });
    const request = { model: "gpt-5", previous_response_id: "resp_1", input: "It is swordfish" };
    assert.equal(await session.send(request, ({ input }) => input), "It is [secret]");
  });

  test("can be cancelled while the store hangs on a read", async () => {
    const store = Object.assign(new MemoryStore(), { read: never });
    const control = new AbortController();
    const sending = open({ store }).send(body(history(1)), assert.fail, { signal: control.signal });
    setImmediate(() => control.abort(MISTAKE));
    await assert.rejects(sending, MISTAKE);
  });
});
