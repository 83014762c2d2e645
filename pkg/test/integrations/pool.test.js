import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { MemoryStore, Session } from "ebbline";
import { SessionPool } from "ebbline/integrations";
import { ebblineMiddleware } from "ebbline/integrations/ai-sdk";

const request = (content) => ({ model: "claude-sonnet-4-6", max_tokens: 100, messages: [{ role: "user", content }] });

test("a pool lets go of all but the latest sessions, and an evicted one resumes from its store", async () => {
  const store = new MemoryStore();
  const opened = [];
  const open = (id) => {
    const session = new Session({ id, store, format: "anthropic" });
    opened.push(new WeakRef(session));
    return session;
  };
  const pool = new SessionPool(open, { maxSessions: 3 });
  for (let user = 0; user < 200; user++) await pool.get(`user-${user}`).prepare(request(`I am user ${user}`));
  await setImmediate();
  globalThis.gc();
  const alive = opened.flatMap((reference) => reference.deref()?.id ?? []);
  assert.deepEqual(alive, ["user-197", "user-198", "user-199"]);
  assert.deepEqual(await pool.get("user-0").history(), request("I am user 0").messages);
});

test("a session that is evicted while in use is not opened twice, and a closed one is opened anew", async () => {
  const pool = new SessionPool((id) => new Session({ id }), { maxSessions: 1 });
  const inUse = pool.get("ann");
  pool.get("bob");
  assert.equal(pool.get("ann"), inUse);
  await inUse.close();
  assert.notEqual(pool.get("ann"), inUse);
});

test("mistakes in setting a pool up are named", () => {
  const open = (id) => new Session({ id });
  const mistakes = [
    [() => new SessionPool({}), "invalid_option", "open"],
    [() => new SessionPool(open, { maxSessions: 0 }), "invalid_option", "maxSessions"],
    [() => new SessionPool(open).get(Promise.resolve("ann")), "invalid_option", "id"],
    [() => new SessionPool(() => new Session()).get("ann"), "callback_failed", "open"],
    [() => ebblineMiddleware({ window: 8_000 }), "invalid_option", "sessions"],
    [() => ebblineMiddleware(new SessionPool(open), { sessionId: "ann" }), "invalid_option", "sessionId"],
  ];
  for (const [mistake, code, place] of mistakes) assert.throws(mistake, { code, place });
});
