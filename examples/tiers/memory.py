"""Notes are kept up in the background. When room is needed they replace the old history, and nobody waits."""

from scene import play_until, task

from ebbline import Session

NOTES = """# Goals
Find out why the workers stall.

# Work done
(A stand-in for the model.) The first logs were read, and show no stall."""

session = Session(
    format="anthropic",
    window=24_000,
    tiers={"microcompact": False, "snip": False, "collapse": False, "memory": {"start_tokens": 8000}},
    complete=lambda request, job: NOTES,
)
play_until(session, "memory", task())
print("\nsession.notes:", session.notes, sep="\n")
