"""A finished span is summarised in the background, and a later request shows that summary in its place."""

from scene import play_until, task

from ebbline import Session

session = Session(
    format="anthropic",
    window=24_000,
    tiers={"microcompact": False, "snip": False, "memory": False},
    complete=lambda request, job: "(A stand-in for the model.) The logs of one group of workers showed no stall.",
)
play_until(session, "collapse", task(), rounds_per_task=10)
