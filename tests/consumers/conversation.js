/** Plays 60 tool calls through a session with a small window, and says how the last request came out. */
export async function converse(Session) {
  const session = new Session({ format: "anthropic", window: 8000 });
  const messages = [{ role: "user", content: "Read the logs." }];
  let request;
  for (let step = 0; step < 60; step++) {
    const id = `call_${step}`;
    messages.push(
      { role: "assistant", content: [{ type: "tool_use", id, name: "read", input: { path: `${step}.log` } }] },
      {
        role: "user",
        content: [{ type: "tool_result", tool_use_id: id, content: `line ${step} of 潮\n`.repeat(100) }],
      },
    );
    request = await session.prepare({ model: "claude-sonnet-4-5", max_tokens: 1000, tools: session.tools, messages });
  }
  const shrank = JSON.stringify(request.messages).length < JSON.stringify(messages).length / 3;
  return `${shrank ? "compacted" : "left"} ${(await session.history()).length} messages`;
}
