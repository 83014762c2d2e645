"""Plays 60 tool calls through a session with a small window, and fails unless the last request was compacted."""

import json

from ebbline import Session

session = Session(format="anthropic", window=8000)
messages = [{"role": "user", "content": "Read the logs."}]
for step in range(60):
    call = {"type": "tool_use", "id": f"call_{step}", "name": "read", "input": {"path": f"{step}.log"}}
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": f"line {step} of 潮\n" * 100}
    messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    body = {"model": "claude-sonnet-4-5", "max_tokens": 1000, "tools": session.tools, "messages": messages}
    request = session.prepare(body)
assert len(json.dumps(request["messages"])) < len(json.dumps(messages)) / 3
print(f"compacted {len(session.history())} messages")
