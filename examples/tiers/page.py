"""A large result is cut to its first page before the model sees it. The agent can read the rest."""

from scene import report, step, task, tool_round

from ebbline import Session

session = Session(format="anthropic", window=32_000)
step(session, task() + tool_round(1, lines=5000))
report(session, "page")

call = {"type": "tool_use", "id": "call_2", "name": "recall_history", "input": {"ref": "m2", "page": 2}}
print("\nThe second page starts:", session.run_tool(call)["content"][:200], sep="\n")
