"""Kills a process that replays a conversation, again and again, and checks that each resume carries on exactly.

For a longer run than the tests make: `python python/tests/kills.py TRANSCRIPT.json KILLS WINDOW`. A transcript has
`format`, `model`, `messages` and `calls`; a call's request held the first `upto` messages.
"""

import hashlib
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from conversation import SECONDS_PER_STEP, START, summarise, usage
from ebbline import FileStore, Session


def work(transcript, window):
    """Carries on from the last step that the log holds. Prints each request's digest once `prepare` has returned."""
    session = Session(
        format=transcript["format"], window=window, complete=summarise, background="off", store=FileStore("."), id="run"
    )
    field = "input" if transcript["format"] == "openai-responses" else "messages"
    known = session.history()
    assert known == transcript["messages"][: len(known)]
    print(len(known), flush=True)
    for number, call in enumerate(transcript["calls"]):
        if call["upto"] >= len(known):
            now = START + number * SECONDS_PER_STEP
            body = {"model": transcript["model"], "tools": session.tools, field: transcript["messages"][: call["upto"]]}
            request = json.dumps(session.prepare(body, now=now)).replace(str(Path.cwd()), "")
            print(call["upto"], hashlib.sha256(request.encode()).hexdigest(), flush=True)
            session.observe(usage(session.plan), now=now)


def run(path, window, folder, steps=None, delay=0.0):
    """Returns the length of the history on resume, and the steps taken. Kills the worker after `steps`, if given."""
    command = [sys.executable, __file__, Path(path).absolute(), "work", str(window)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as worker:
        lines = [worker.stdout.readline() for _ in range(1 + (steps or 0))]
        if steps is not None:
            time.sleep(delay)
            worker.kill()
        lines += worker.stdout.readlines()
    assert worker.returncode in (0, -9)
    taken = (line.split() for line in lines[1:] if line.endswith("\n"))
    return int(lines[0]), [(int(upto), digest) for upto, digest in taken], worker.returncode != 0


def check(path, kills, window, seed=1):
    """Starts the conversation afresh as often as it takes to fit in all the kills."""
    chance = random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        started = time.monotonic()
        expected = dict(run(path, window, folder)[1])
        step_time = (time.monotonic() - started) / len(expected)
    stride = len(expected) // kills + 2
    while kills > 0:
        with tempfile.TemporaryDirectory() as folder:
            seen, killed = set(), True
            while killed:
                steps = chance.randint(0, stride) if kills > 0 else None
                known, taken, killed = run(path, window, folder, steps, chance.uniform(0, step_time))
                assert known >= max(seen, default=0), "a message that prepare had returned for was lost"
                assert [upto for upto, digest in taken if digest != expected[upto]] == [], "these requests differ"
                seen.update(upto for upto, _ in taken)
                kills -= killed
            assert seen == set(expected)


if __name__ == "__main__":
    if sys.argv[2] == "work":
        work(json.loads(Path(sys.argv[1]).read_bytes()), int(sys.argv[3]))
    else:
        check(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
        print("Nothing was lost, and every request was that of an unbroken run.")
