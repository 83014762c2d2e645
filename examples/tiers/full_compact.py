"""The last resort: the agent waits for one summary, and its recent files come back afresh."""

from scene import play_until, task

from ebbline import Session

session = Session(
    format="anthropic",
    window=24_000,
    tiers={"microcompact": False, "snip": False, "collapse": False, "memory": False},
    complete=lambda request, job: "(A stand-in for the model.) The user asked why workers stall. No log shows it yet.",
    restore=lambda path: f"(What {path} holds now.)",
)
play_until(session, "full_compact", task())
