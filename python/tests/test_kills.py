import json
import subprocess
import sys
from pathlib import Path

import kills
from conversation import MODEL, NOTES_ONLY, SUMMARY, body, file_text, history, play, summarise, tool_round, usage
from ebbline import FileStore, Session


def test_a_process_killed_at_random_moments_carries_on_exactly(tmp_path):
    messages = history(100)
    for number in range(5, 100, 20):
        messages[2 * number + 1 : 2 * number + 3] = tool_round(number, file_text(number, 2000))
    calls = [{"upto": end} for end in range(1, len(messages) + 1, 2)]
    path = tmp_path / "transcript.json"
    path.write_text(json.dumps({"format": "anthropic", "model": MODEL, "messages": messages, "calls": calls}))
    kills.check(path, kills=25, window=24_000)


DIES_IN_A_JOB = """
import os, signal, sys
from conversation import NOTES_ONLY, history, play
from ebbline import FileStore, Session

def die(request, job):
    os.kill(os.getpid(), signal.SIGKILL)

play(Session(format="anthropic", tiers=NOTES_ONLY, complete=die, store=FileStore(sys.argv[1]), id="run"), history(40))
"""


def test_a_job_whose_worker_was_killed_is_run_again_once_its_lease_ends(tmp_path):
    assert subprocess.run([sys.executable, "-c", DIES_IN_A_JOB, tmp_path], cwd=Path(__file__).parent).returncode == -9
    session = Session(tiers=NOTES_ONLY, complete=summarise, store=FileStore(tmp_path), id="run")
    known = session.history()
    assert 1 < len(known) < 81
    assert known == history(40)[: len(known)]
    play(session, known, start=len(known) // 2)
    assert session.notes == ""

    later = 2_000_000_000
    session.prepare(body(history(40), session), now=later)
    session.observe(usage(session.plan), now=later)
    session.drain()
    assert SUMMARY in session.notes
