import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";

const STORE = ["append", "delete", "get", "list", "put", "read"];

/** Every export, with a class's members. All of it is promised for good: add to it, but never take away. */
const SURFACE = {
  ebbline: {
    EbblineError: [],
    FileStore: [...STORE, "pageDir", "release"],
    MemoryStore: STORE,
    Session: [
      ...["id", "notes", "plan", "tools"],
      ...["prepare", "observe", "send", "wrap", "drain", "runTool", "history", "pin", "unpin", "undo", "compact"],
      ...["fork", "spawn", "finish", "delete", "close"],
    ],
    applyPlan: [],
    planCompaction: [],
    replay: [],
  },
  "ebbline/integrations": { SessionPool: ["get"] },
  "ebbline/integrations/ai-sdk": { ebblineMiddleware: [], recallTool: [] },
  "ebbline/integrations/anthropic": { recallTool: [] },
  "ebbline/integrations/events": { toLogger: [], toOpenTelemetry: [] },
  "ebbline/integrations/gemini": { recallTool: [] },
  "ebbline/integrations/langchain": { ebblineMiddleware: [] },
  "ebbline/integrations/openai": { recallTool: [] },
  "ebbline/integrations/openai-agents": { recallTool: [], wrapClient: [] },
  "ebbline/postgres": { PostgresStore: [...STORE, "close"] },
  "ebbline/testing": { checkStore: [] },
};

const isPublic = (name) => name !== "constructor" && !name.startsWith("_");
const members = (value) =>
  Object.getOwnPropertyNames(value.prototype ?? {})
    .filter(isPublic)
    .sort();

for (const [path, expected] of Object.entries(SURFACE)) {
  test(`${path} exports what is promised and no more, to import and to require`, async () => {
    for (const module of [await import(path), createRequire(import.meta.url)(path)]) {
      assert.deepEqual(
        Object.fromEntries(Object.entries(module).map(([name, value]) => [name, members(value)])),
        Object.fromEntries(Object.entries(expected).map(([name, list]) => [name, list.toSorted()])),
      );
    }
  });
}
