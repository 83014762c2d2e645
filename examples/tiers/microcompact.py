"""After a long pause the cache is cold, so clearing old results rewrites nothing."""

from scene import report, step, task, tool_round

from ebbline import Session

session = Session(format="anthropic", window=64_000, tiers={"snip": False})
history = task()
for number in range(30):
    history += tool_round(number)
    step(session, history)

step(session, history + task("I am back. Carry on."), idle_seconds=2 * 3600)
report(session, "microcompact")
