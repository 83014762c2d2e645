import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { MemoryStore, Session } from "ebbline";

export const START = Date.UTC(2026, 0, 1);
export const SUMMARY = "The agent read the logs one by one and found the workers idle.";
export const NO_FOLDING = { microcompact: false, snip: false, collapse: false, memory: false };

export const resultText = (step, lines = 30) =>
  Array.from({ length: lines }, (_, line) => `log${step}:${line}: the worker finished its batch`).join("\n");

export function round(step, content = resultText(step)) {
  const id = `call_${step}`;
  return [
    { role: "assistant", content: [{ type: "tool_use", id, name: "read", input: { path: `${step}.log` } }] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: id, content }] },
  ];
}

export function history(rounds) {
  const task = { role: "user", content: "Read the logs. The server is on port 4817." };
  return [task, ...Array.from({ length: rounds }, (_, step) => round(step)).flat()];
}

export const open = (options) => new Session({ format: "anthropic", window: 8000, ...options });

const TOOLS = [{ name: "read", description: "Reads a file", input_schema: { type: "object" } }, ...open().tools];

export const body = (messages) => ({ model: "claude-sonnet-4-5", max_tokens: 1000, tools: TOOLS, messages });

/** What a provider would count, roughly. */
export const tokens = (request) => Math.round(JSON.stringify(request).length / 4);

export const answer = (request) => ({
  role: "assistant",
  content: [{ type: "text", text: "Done." }],
  stop_reason: "end_turn",
  usage: { input_tokens: tokens(request), output_tokens: 5 },
});

/** Prepares the history of `rounds` rounds, at a time that follows from that number. */
export const prepare = (session, rounds) => session.prepare(body(history(rounds)), { now: START + rounds * 1000 });

/** Prepares and observes each step from `first` to `last` rounds, and gives the requests. */
export async function play(session, first, last) {
  const requests = [];
  for (let rounds = first; rounds <= last; rounds++) {
    const request = await prepare(session, rounds);
    assertPaired(request);
    await session.observe(answer(request), { now: START + rounds * 1000 + 500 });
    requests.push(request);
  }
  return requests;
}

export function assertPaired({ messages }) {
  const ids = (message, type, field) =>
    Array.isArray(message?.content) ? message.content.filter((b) => b.type === type).map((b) => b[field]) : [];
  assert.equal(messages[0].role, "user");
  for (let index = 0; index <= messages.length; index++) {
    assert.deepEqual(ids(messages[index], "tool_result", "tool_use_id"), ids(messages[index - 1], "tool_use", "id"));
  }
}

export const json = (value) => JSON.stringify(value);

export const digest = (value) => createHash("sha256").update(json(value)).digest("hex");

export const withoutMarkers = (value) =>
  JSON.parse(JSON.stringify(value, (key, field) => (key === "cache_control" ? undefined : field)));

/** Calls the recall tool as the model would, and gives the text of its result. */
export async function recall(session, input) {
  const result = await session.runTool({ type: "tool_use", id: "recall_1", name: "recall_history", input });
  assert.equal(result.tool_use_id, "recall_1");
  return typeof result.content === "string" ? result.content : result.content.map((block) => block.text).join("");
}

/** A store whose methods throw `failure`, or only those that `failing` names, while it is set. */
export class FlakyStore extends MemoryStore {
  failure;
  failing = ["append", "read", "put", "get"];

  constructor() {
    super();
    for (const name of this.failing) {
      const method = this[name].bind(this);
      this[name] = async (...args) => {
        if (this.failure && this.failing.includes(name)) throw this.failure;
        return method(...args);
      };
    }
  }
}

/** A promise with its `resolve` on it. */
export function gate() {
  const { promise, resolve } = Promise.withResolvers();
  return Object.assign(promise, { open: resolve });
}
