"""A small model condenses a long result of a named tool, for the question that the call asked."""

from scene import report, step, task, tool_round

from ebbline import Session

session = Session(
    format="anthropic",
    tiers={"digest": {"tools": ["web_fetch"], "model": "claude-haiku-4-5"}},
    complete=lambda request, job: f"(A stand-in for {request['model']}.) Every batch finished; no worker stalled.",
)
step(session, task() + tool_round(1, "web_fetch", 900, url="https://example.com/status", prompt="Did any stall?"))
report(session, "digest")
