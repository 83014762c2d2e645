"""What only shows after many rounds, many folds or many parallel calls."""

import copy
import json

from conversation import SUMMARY, SUMMARY_ONLY, body, history, play, prepare, step, tool_round, usage, without_markers
from ebbline import MemoryStore


def talk(rounds):
    """A history in which the user has something new to say after every fourth round."""
    messages = history(0)
    for number in range(rounds):
        messages += tool_round(number)
        if number % 4 == 3:
            wish = f"Wish {number}: " + "please keep the second worker on its own port and report what it logs. " * 2
            messages += [{"role": "assistant", "content": "Done so far."}, {"role": "user", "content": wish}]
    return messages


def test_words_that_every_fold_quotes_are_not_logged_again_with_each(open_session):
    store, messages = MemoryStore(), talk(200)
    options = {"store": store, "id": "run", "window": 24_000, "tiers": {"snip": {"ledger_tokens": 200}}}
    last = play(open_session(**options), messages)[-1]

    records = [json.loads(line) for line in store.read("run", 0)]
    folds = [edit for record in records for edit in record.get("edits", ()) if edit["kind"] == "fold"]
    assert sum(not fold.get("extends") for fold in folds) >= 5
    assert "Wish 3:" in json.dumps(last)
    assert sum("Wish 3:" in fold["text"] for fold in folds) == 1
    assert prepare(open_session(**options), messages) == last


def test_going_on_from_each_returned_request_never_branches(open_session):
    events, messages = [], talk(80)
    session = open_session(on_event=events.append, window=12_000)
    sent = messages[:1]
    for start in range(1, len(messages), 2):
        sent = session.prepare(body(sent + messages[start : start + 2], session), now=start)["messages"]
        session.observe(usage(session.plan), now=start)
    kinds = {event["type"] for event in events}
    assert "edit" in kinds
    assert "branch" not in kinds
    assert session.history() == messages


def test_every_digest_of_a_large_batch_may_fail(open_session):
    calls = []

    def complete(request, job):
        calls.append(job["id"])
        if len(calls) <= 100:
            raise ConnectionError
        return SUMMARY  # ends what would be an endless loop

    rounds = [tool_round(number) for number in range(20)]
    batch = [
        {"role": "assistant", "content": [call["content"][1] for call, _ in rounds]},
        {"role": "user", "content": [result["content"][0] for _, result in rounds]},
    ]
    session = open_session(
        complete=complete, window=200_000, tiers={"digest": {"tools": ["read_file"], "above_tokens": 50}}
    )
    prepare(session, history(0) + batch)
    assert len(set(calls)) == len(calls) == 20


def test_a_marker_added_to_an_old_message_stays_out_after_an_undo(open_session):
    session = open_session(complete=lambda request, job: SUMMARY, tiers=SUMMARY_ONLY, window=200_000)
    messages = history(30)
    step(session, messages)
    marked = copy.deepcopy(messages)
    marked[5]["content"][0]["cache_control"] = {"type": "ephemeral"}
    step(session, marked)
    session.compact()
    assert session.undo()
    request = prepare(session, marked)
    assert without_markers(request["messages"]) == without_markers(messages)
    assert "cache_control" not in json.dumps(request["messages"][5])
