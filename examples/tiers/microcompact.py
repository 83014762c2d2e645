"""After a long pause the cache is cold, so clearing old results rewrites nothing."""

from scene import report, step, task, tool_round

from ebbline import Session

session = Session(format="anthropic", window=64_000, tiers={"snip": False})
history = task()
step(session, history)
for number in range(45):
    history += tool_round(number, "bash", command=f"ask-worker {number}")

step(session, history + task("I am back. Carry on."), idle_seconds=2 * 3600)
report(session, "microcompact")
