import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { test } from "node:test";
import { Agent, OpenAIProvider, Runner, setTraceProcessors, setTracingDisabled, tool } from "@openai/agents";
import { Session } from "ebbline";
import { SessionPool } from "ebbline/integrations";
import { recallTool, wrapClient } from "ebbline/integrations/openai-agents";
import { recalled, TWO_CASES, testBehaviour, testLongRuns, testPool } from "./support/checks.js";
import { connect } from "./support/clients.js";
import { MAX_OUTPUT, READ_FILE, readFile, SCHEMA, SYSTEM, startProvider } from "./support/provider.js";

setTraceProcessors([]);
setTracingDisabled(true);

const chatId = new AsyncLocalStorage();

async function agent({ url, session, task, stream, id, useResponses = true, groupId }) {
  const options = groupId ? {} : { sessionId: () => chatId.getStore() };
  const reader = new Agent({
    name: "Reader",
    instructions: SYSTEM,
    model: useResponses ? "gpt-5.6" : "gpt-4.1",
    modelSettings: { maxTokens: MAX_OUTPUT },
    tools: [tool({ ...READ_FILE, parameters: SCHEMA, strict: false, execute: readFile }), recallTool(session, options)],
  });
  const openAIClient = wrapClient(session, connect.openai(url), options);
  const modelProvider = new OpenAIProvider({ openAIClient, useResponses });
  const runner = new Runner({ modelProvider, groupId, tracingDisabled: !groupId });
  const result = await chatId.run(id, () => runner.run(reader, `Task ${task}`, { stream, maxTurns: 300 }));
  if (stream) {
    assert.doesNotMatch((await Array.fromAsync(result.toTextStream())).join(""), /ordinary log lines/);
    await result.completed;
  }
  return result.finalOutput;
}

testLongRuns("the Agents SDK on Responses", agent);
testLongRuns("the Agents SDK on Chat", agent, { useResponses: false, cases: TWO_CASES });
testBehaviour("the Agents SDK", agent);
testPool("the Agents SDK", agent);

test("by default, a run's group names its session", async (context) => {
  // Traces are made, but there is no processor to send them anywhere.
  setTracingDisabled(false);
  context.after(() => setTracingDisabled(true));
  const { url } = await startProvider(8_000, { calls: 25 });
  const pool = new SessionPool((id) => new Session({ id, window: 8_000 }));
  assert.match(await agent({ url, session: pool, task: "alpha", groupId: "chat-7" }), recalled("alpha"));
  assert.match(JSON.stringify(await pool.get("chat-7").history()), /Task alpha/);
});
