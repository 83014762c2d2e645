import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { EbblineError, MemoryStore, Session } from "ebbline";
import {
  answer,
  assertPaired,
  body,
  history,
  json,
  open,
  play,
  prepare,
  recall,
  resultText,
  round,
  START,
  tokens,
  withoutMarkers,
} from "./support/conversation.js";

function deepFreeze(value) {
  if (typeof value === "object" && value) Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}

describe("prepare", () => {
  test("keeps 300 steps inside the window, each extending the last unless the plan has edits", async () => {
    const session = open();
    const messages = history(0);
    let last = [];
    let compactions = 0;
    for (let step = 0; step < 300; step++) {
      messages.push(...round(step));
      const request = await session.prepare(deepFreeze(body([...messages])), { now: START + step * 1000 });
      assertPaired(request);
      assert.ok(tokens(request) <= 7000, `step ${step} has ${tokens(request)} tokens`);
      const sent = withoutMarkers(request.messages);
      if (session.plan.edits.length > 0) compactions++;
      else assert.deepEqual(sent.slice(0, last.length), last);
      last = sent;
      await session.observe(answer(request), { now: START + step * 1000 });
    }
    assert.ok(compactions > 3 && compactions < 150, `${compactions} compactions`);
    assert.deepEqual(await session.history(), messages);
  });

  test("sends untouched messages and unknown fields as the caller's own objects", async () => {
    const request = { ...body(history(3)), metadata: { user_id: "u" }, onDone() {} };
    const sent = await open().prepare(request);
    assert.equal(sent.messages[1], request.messages[1]);
    assert.equal(sent.metadata, request.metadata);
    assert.equal(sent.onDone, request.onDone);
    assert.match(json(sent.messages.at(-1)), /cache_control/);
    assert.doesNotMatch(json(request), /cache_control/);
  });

  const editsInPlace = {
    "a text": (message) => Object.assign(message.content[0].input, { path: "other.log" }),
    "a new field": (message) => Object.assign(message.content[0].input, { lines: 5 }),
    "a removed field": (message) => delete message.content[0].input.path,
    "a new block": (message) => message.content.unshift({ type: "text", text: "Reading." }),
  };
  for (const [what, edit] of Object.entries(editsInPlace)) {
    test(`notices ${what} in a message that was edited in place`, async () => {
      const events = [];
      const session = open({ onEvent: (event) => events.push(event) });
      const request = body(history(4));
      await session.prepare(request);
      edit(request.messages[3]);
      await session.prepare(request);
      assert.match(events.find((event) => event.type === "branch").place, /^messages\[3\]/);
      assert.deepEqual(await session.history(), request.messages);
    });
  }

  test("notices a system prompt that was edited in place", async () => {
    const session = open();
    const request = { ...body(history(1)), system: [{ type: "text", text: "Be brief." }] };
    await session.prepare(request);
    const before = session.plan.sizes.fixed;
    request.system[0].text = resultText(0);
    await session.prepare(request);
    assert.ok(session.plan.sizes.fixed > before + 200);
  });

  test("takes a history that came back from a database for the same one", async () => {
    const events = [];
    const session = open({ onEvent: (event) => events.push(event.type) });
    const first = await prepare(session, 3);
    const reloaded = history(3).map(({ role, content }) => ({ content, name: undefined, role }));
    assert.deepEqual(JSON.parse(json(await session.prepare(body(reloaded), { now: START + 4000 }))), first);
    assert.ok(!events.includes("branch"));
  });

  test("logs bytes as base64 and URLs as text, and sends both as they came", async () => {
    const data = Buffer.from("not much of an image");
    const url = new URL("https://example.com/a.png");
    const content = [
      { type: "image", source: { type: "base64", media_type: "image/png", data } },
      { type: "image", source: { type: "url", url } },
    ];
    const session = open({ window: 100_000 });
    const request = body([{ role: "user", content }]);
    const sent = (await session.prepare(request)).messages[0].content;
    assert.equal(sent[0].source.data, data);
    assert.equal(sent[1].source.url, url);
    data[0] = 0;
    await session.prepare(request);
    const [logged] = await session.history();
    assert.equal(logged.content[0].source.data, data.toString("base64"));
    assert.equal(logged.content[1].source.url, url.href);
  });

  test("is not misled by changes to a request that it returned", async () => {
    const session = open();
    await play(session, 0, 30);
    const first = await prepare(session, 31);
    const expected = json(first);
    for (const message of first.messages) message.content = "scribbled";
    assert.equal(json(await prepare(session, 31)), expected);
  });

  test("repairs a lone surrogate", async () => {
    const session = open();
    const sent = await session.prepare({ ...body([{ role: "user", content: "half \ud83c" }]), system: "half \udf0a" });
    assert.equal(json(sent).match(/half \ufffd/g).length, 2);
  });

  test("runs overlapping calls in order, each on the history as it was passed", async () => {
    const session = open();
    const messages = history(0);
    const calls = [0, 1, 2].map((step) => {
      messages.push(...round(step));
      return session.prepare(body(messages));
    });
    assert.deepEqual(
      (await Promise.all(calls)).map((request) => request.messages.length),
      [3, 5, 7],
    );
    assert.deepEqual(await session.history(), messages);
  });

  test("survives a clock that goes backwards", async () => {
    const session = open();
    for (let rounds = 0; rounds < 40; rounds++) {
      const now = new Date(START - rounds * 3_600_000);
      const request = await session.prepare(body(history(rounds)), { now });
      assert.ok(tokens(request) <= 7000);
      await session.observe(answer(request), { now });
    }
  });

  test("passes a history that the server holds through, with one warning", async (t) => {
    const warn = t.mock.method(console, "warn", () => {});
    const session = new Session({ format: "openai-responses" });
    const request = { model: "gpt-5", previous_response_id: "resp_1", input: "Go on." };
    assert.equal(await session.prepare(request), request);
    assert.equal(await session.prepare(request), request);
    assert.equal(warn.mock.callCount(), 1);
  });

  test("takes a Responses input that is a string", async () => {
    const sent = await new Session({ format: "openai-responses" }).prepare({ model: "gpt-5", input: "Hello" });
    assert.equal(sent.input, "Hello");
  });

  for (const mode of ["off", "shadow"]) {
    test(`changes and stores nothing in ${mode} mode`, async () => {
      const store = new MemoryStore();
      const session = open({ mode, store });
      const request = body(history(40));
      assert.equal(await session.prepare(request), request);
      await session.observe(answer(request), { request });
      assert.equal(session.plan?.edits.length > 0, mode === "shadow");
      assert.deepEqual(await store.list(), []);
    });
  }
});

describe("observe", () => {
  test("credits usage to the request that is named", async () => {
    const events = [];
    const session = open({ onEvent: (event) => events.push(event) });
    const first = await prepare(session, 1);
    const estimate = session.plan.tokens_after;
    await prepare(session, 5);
    await session.observe(answer(first).usage, { request: first });
    assert.equal(events.find((event) => event.type === "usage").estimated, estimate);
  });

  test("emits events that hold no text of the conversation", async () => {
    const events = [];
    await play(open({ id: "run-1", onEvent: (event) => events.push(event) }), 0, 40);
    for (const type of ["request", "edit", "usage"])
      assert.ok(
        events.some((event) => event.type === type),
        type,
      );
    assert.ok(events.every((event) => event.v === 1 && event.session === "run-1"));
    assert.doesNotMatch(json(events), /4817|worker/);
  });
});

describe("send", () => {
  // With no way back, nothing is compacted until the window forces it.
  const body = (messages) => ({ model: "claude-sonnet-4-5", max_tokens: 1000, messages });
  const refusal = (status, message) => Object.assign(new Error(message), { status });

  test("learns the true limit from an overflow, and sends less", async () => {
    const sizes = [];
    const response = await open({ window: 200_000 }).send(body(history(60)), (request) => {
      sizes.push(tokens(request));
      if (tokens(request) > 9000) throw refusal(400, `prompt is too long: ${tokens(request)} tokens > 9000 maximum`);
      return answer(request);
    });
    assert.ok(sizes[0] > 9000);
    assert.equal(response.usage.input_tokens, sizes.at(-1));
  });

  test("gives up on an overflow that never ends", async () => {
    let calls = 0;
    const sending = open({ window: 200_000 }).send(body(history(200)), () => {
      calls++;
      throw refusal(400, "prompt is too long");
    });
    await assert.rejects(sending, /prompt is too long/);
    assert.ok(calls > 1 && calls < 10, `${calls} calls`);
  });

  test("lets a quota error through unchanged, and changes nothing", async () => {
    const session = open({ window: 200_000 });
    const quota = refusal(429, "You have exceeded your daily limit of 1000 tokens");
    await assert.rejects(
      session.send(body(history(60)), () => Promise.reject(quota)),
      (error) => error === quota,
    );
    assert.equal((await session.prepare(body(history(60)))).messages.length, 121);
  });

  test("returns a response that reports no usage", async () => {
    assert.equal(await open().send(body(history(1)), () => "a stream"), "a stream");
  });
});

describe("recall", () => {
  test("rounds even the longest and smallest numbers in a call as JavaScript does", async () => {
    const halfway = 3n * 5n ** 1075n;
    for (const number of [`${halfway}e-1075`, `${halfway - 1n}e-1075`, `${halfway}${"0".repeat(3000)}1e-4076`]) {
      const session = new Session({ format: "openai-chat" });
      const call = (name, text) => ({ id: name, type: "function", function: { name, arguments: text } });
      const messages = [
        { role: "user", content: "Measure it." },
        { role: "assistant", tool_calls: [call("measure", `{"gap":${number}}`)] },
        { role: "tool", tool_call_id: "measure", content: "Done." },
      ];
      await session.prepare({ model: "gpt-5", messages, tools: session.tools });
      const { content } = await session.runTool(call("recall_history", json({ ref: "m1" })));
      assert.equal(content.trim(), `gap: ${Number(number)}`);
    }
  });

  test("reads a paged result back, page by page", async () => {
    const session = open();
    const lines = Array.from({ length: 3000 }, (_, line) => `<${line}🌊>`);
    const request = await session.prepare(body([...history(0), ...round(0, lines.join(""))]));
    assert.ok(tokens(request) < 7000);
    const [, ref] = json(request).match(/recall_history\(\{\\"ref\\":\\"(.+?)\\"/);
    let text = "";
    for (let page = 1; page < 100 && !text.includes(lines.at(-1)); page++) {
      const part = await recall(session, { ref, page });
      assert.ok(part.isWellFormed() && part.length < 20_000);
      text += part;
    }
    assert.equal(text.match(/🌊/gu).length, lines.length);
  });

  test("finds words in what has left the view", async () => {
    const session = open();
    const requests = await play(session, 0, 40);
    assert.doesNotMatch(json(requests.at(-1)), /log2:17:/);
    assert.match(await recall(session, { query: "log2:17" }), /log2:17:/);
  });

  test("reaches nothing of another session, and no path", async () => {
    const store = new MemoryStore();
    await play(open({ store, id: "other" }), 0, 5);
    const session = open({ store });
    await prepare(session, 0);
    for (const input of [{ ref: "m2" }, { ref: "../other/log.jsonl" }, { query: "worker" }, { page: -1 }, null]) {
      assert.doesNotMatch(await recall(session, input), /finished its batch/);
    }
  });
});

describe("bad input", () => {
  const options = [
    [{ window: -1 }, "window"],
    [{ window: Number.NaN }, "window"],
    [{ reserve: 8000 }, "reserve"],
    [{ format: "antropic" }, "format"],
    [{ windwo: 1 }, "windwo"],
    [{ tiers: { snip: { keep_rounds: "3" } } }, "tiers.snip.keep_rounds"],
    [{ complete: "claude" }, "complete"],
    [{ store: ".ebbline" }, "store"],
    [{ id: 7 }, "id"],
  ];
  for (const [option, place] of options) {
    test(`the option ${json(option)} is refused at ${place}`, () => {
      assert.throws(() => open(option), { name: "EbblineError", code: "invalid_option", place });
    });
  }

  const circular = { role: "user", content: [] };
  circular.content.push(circular);
  const calls = {
    "a bare history": [(s) => s.prepare(history(1)), "invalid_request", /^request/],
    "no history": [(s) => s.prepare({ model: "claude-sonnet-4-5" }), "invalid_request", /^messages/],
    "a null message": [(s) => s.prepare(body([...history(1), null])), "invalid_message", /^messages\[3\]/],
    "a malformed block": [
      (s) => s.prepare(body([...history(1), { role: "user", content: [7] }])),
      "invalid_message",
      /^messages\[3\]\.content\[0\]/,
    ],
    "a BigInt": [(s) => s.prepare(body([{ role: "user", content: 1n }])), "invalid_message", /^messages\[0\]/],
    "a message that contains itself": [(s) => s.prepare(body([circular])), "limit_exceeded", /^messages\[0\]/],
    "another format": [
      (s) => s.prepare(body([...history(0), { role: "tool", tool_call_id: "a", content: "x" }])),
      "wrong_format",
      /^messages\[1\]/,
    ],
    "a system prompt beyond the window": [
      (s) => s.prepare({ ...body(history(1)), system: resultText(0, 2000) }),
      "window_too_small",
      /./,
    ],
    "a time that is none": [(s) => s.prepare(body(history(1)), { now: new Date("soon") }), "invalid_option", /^now/],
    "a response with no usage": [(s) => s.observe({ text: "hi" }), "invalid_usage", /./],
    "a pin that is no text": [(s) => s.pin(7), "invalid_option", /./],
  };
  for (const [what, [call, code, place]] of Object.entries(calls)) {
    test(`${what} is ${code}, and the session goes on`, async () => {
      const session = open();
      await prepare(session, 1);
      await assert.rejects(call(session), (error) => {
        assert.ok(error instanceof EbblineError && error instanceof Error, error);
        assert.equal(error.code, code);
        assert.match(error.place, place);
        assert.ok(error.remedy && error.message.includes(error.remedy));
        return true;
      });
      assert.deepEqual(withoutMarkers((await prepare(session, 2)).messages).slice(1), history(2).slice(1));
    });
  }

  test("a session with no format says so", async () => {
    await assert.rejects(new Session().prepare(body([])), { code: "invalid_option", place: "format" });
  });

  test("a closed session refuses calls, after finishing those that were made before", async () => {
    const session = open();
    const [request] = await Promise.all([prepare(session, 1), session.close(), session.close()]);
    assert.equal(request.messages.length, 3);
    await assert.rejects(prepare(session, 2), { code: "invalid_state" });
  });
});
