import assert from "node:assert/strict";
import { test } from "node:test";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, jsonSchema, stepCountIs, streamText, wrapLanguageModel } from "ai";
import { Session } from "ebbline";
import { SessionPool } from "ebbline/integrations";
import { ebblineMiddleware, recallTool } from "ebbline/integrations/ai-sdk";
import { TWO_CASES, testBehaviour, testLongRuns, testPool, watchedSession } from "./support/checks.js";
import { MAX_OUTPUT, READ_FILE, readFile, SCHEMA, SYSTEM, startProvider } from "./support/provider.js";

const at = (baseURL) => ({ baseURL, apiKey: "test" });
const claude = (url) => createAnthropic(at(`${url}/v1`))("claude-sonnet-4-6");
const responses = (url) => createOpenAI(at(`${url}/v1`)).responses("gpt-5.6");
const chat = (url) => createOpenAI(at(`${url}/v1`)).chat("gpt-4.1");
const gemini = (url) => createGoogleGenerativeAI(at(`${url}/v1beta`))("gemini-3.5-flash");

async function agent({ url, session, task, stream, connect = claude, id }) {
  const read_file = { description: READ_FILE.description, inputSchema: jsonSchema(SCHEMA), execute: readFile };
  const options = {
    model: wrapLanguageModel({ model: connect(url), middleware: ebblineMiddleware(session) }),
    instructions: SYSTEM,
    prompt: `Task ${task}`,
    tools: { read_file, recall_history: recallTool(session) },
    providerOptions: { openai: { store: false }, ebbline: { sessionId: id } },
    maxOutputTokens: MAX_OUTPUT,
    maxRetries: 0,
    stopWhen: stepCountIs(300),
  };
  if (!stream) return (await generateText(options)).finalStep.text;
  const result = streamText(options);
  assert.doesNotMatch((await Array.fromAsync(result.textStream)).join(""), /ordinary log lines/);
  return (await result.finalStep).text;
}

testLongRuns("the AI SDK on Anthropic", agent);
testLongRuns("the AI SDK on OpenAI Responses", agent, { connect: responses, cases: TWO_CASES });
testLongRuns("the AI SDK on OpenAI Chat", agent, { connect: chat, cases: TWO_CASES });
testLongRuns("the AI SDK on Gemini", agent, { connect: gemini, cases: TWO_CASES });
testBehaviour("the AI SDK", agent);
testPool("the AI SDK", agent);

test("after an aborted stream, the next call goes through", async () => {
  const { url } = await startProvider(8_000);
  const { session, events } = watchedSession();
  const model = wrapLanguageModel({ model: claude(url), middleware: ebblineMiddleware(session) });
  const { stream } = await model.doStream({ prompt: [{ role: "user", content: [{ type: "text", text: "Hello" }] }] });
  for await (const _ of stream) break;
  assert.equal((await generateText({ model, prompt: "Hello" })).text, "There is no task.");
  assert.equal(events("usage").length, 1);
});

test("instructions, pins and a file's bytes reach the provider", async () => {
  const provider = await startProvider(8_000);
  const { session } = watchedSession({ instructions: "Indent with tabs." });
  await session.pin("Never push.");
  const model = wrapLanguageModel({ model: claude(provider.url), middleware: ebblineMiddleware(session) });
  const file = { type: "file", mediaType: "application/pdf", data: Buffer.from("%PDF-1.4") };
  await generateText({ model, instructions: SYSTEM, messages: [{ role: "user", content: [file] }] });
  const { system, messages } = (await provider.last()).body;
  assert.match(JSON.stringify([system, messages]), /You read files.*Indent with tabs.*Never push/);
  assert.match(JSON.stringify(messages), /"JVBERi0xLjQ="/);
});

test("a tier's own model writes its summaries", async () => {
  const provider = await startProvider(64_000, { calls: 8 });
  const { session } = watchedSession({ tiers: { full_compact: { model: "claude-haiku-4-5" } } });
  await agent({ url: provider.url, session, task: "alpha" });
  await session.compact();
  assert.equal((await provider.last()).body.model, "claude-haiku-4-5");
});

for (const stream of [false, true]) {
  test(`users recall their own words though the server gives every call one id (stream: ${stream})`, async () => {
    const call = {
      index: 0,
      id: "call_0",
      type: "function",
      function: { name: "recall_history", arguments: '{"ref":"m0"}' },
    };
    const message = { role: "assistant", tool_calls: [call] };
    const reply = { choices: [{ index: 0, message, delta: message, finish_reason: "tool_calls" }] };
    const fetch = async () => (stream ? new Response(`data: ${JSON.stringify(reply)}\n\n`) : Response.json(reply));
    const pool = new SessionPool((id) => new Session({ id }));
    const model = wrapLanguageModel({
      model: createOpenAI({ ...at("http://127.0.0.1/v1"), fetch }).chat("gpt-4.1"),
      middleware: ebblineMiddleware(pool),
    });
    const recalled = async (user) => {
      const options = { model, prompt: `I am ${user}`, tools: { recall_history: recallTool(pool) } };
      const result = await (stream ? streamText : generateText)({
        ...options,
        providerOptions: { ebbline: { sessionId: user } },
      });
      return (await result.toolResults)[0].output.match(/I am (\w+)/)[1];
    };
    const users = ["ann", "bob", "carol", "ann", "bob"];
    assert.deepEqual(await Promise.all(users.map(recalled)), users);
  });
}
