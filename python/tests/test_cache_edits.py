"""The hot path, against a server that deletes results in its cache."""

import json

import pytest

from conversation import body, history, time_of, tool_round, without_markers
from ebbline import EbblineError, MemoryStore

MESSAGES = history(0) + [message for number in range(40) for message in tool_round(number, tool="Read")]


def encode(request, edits):
    for edit in edits:
        request["messages"][edit["message"]]["content"].append({"type": "evict", "ids": edit["call_ids"]})
    return request


class Server:
    """Keeps the last request cached. A deletion is part of the prefix, so it must stay where it was first sent."""

    def __init__(self):
        self.cached, self.deleted, self.misses = [], [], 0

    def __call__(self, request):
        messages = without_markers(request["messages"])
        hit = messages[: len(self.cached)] == self.cached
        self.misses += not hit
        self.deleted, held, tokens = [], {}, 200
        for block in (block for message in messages for block in json.loads(message)[1]):
            tokens += len(json.dumps(block)) // 3
            if block["type"] == "tool_result":
                held[block["tool_use_id"]] = len(json.dumps(block)) // 3
            for id in block.get("ids", ()):
                tokens -= held.pop(id)  # fails on a result that is unknown, or deleted twice
                self.deleted.append(id)
        written = sum(map(len, messages[len(self.cached) :])) // 3 if hit and self.cached else tokens
        self.cached, self.held = messages, held
        usage = {"cache_read_input_tokens": tokens - written, "cache_creation_input_tokens": written}
        return {"usage": {**usage, "input_tokens": 0, "output_tokens": 20}}


def send(session, server, end):
    session.send(body(MESSAGES[:end], session), server, now=time_of(MESSAGES[:end]))


@pytest.mark.parametrize("reopen", [False, True], ids=["one session", "resumed at every step"])
def test_old_results_are_deleted_on_the_server_and_the_cache_never_misses(open_session, reopen):
    options = {
        "preset": "classic",
        "window": 200_000,
        "cache_edit_encoder": encode,
        "store": MemoryStore(),
        "id": "run",
    }
    session, server, original = open_session(**options), Server(), json.dumps(MESSAGES)
    for end in range(1, len(MESSAGES) + 1, 2):
        send(open_session(**options) if reopen else session, server, end)
        assert min(5, end // 2) <= len(server.held) <= 10
    assert server.misses == 0
    assert server.deleted == [f"call_{number}" for number in range(40 - len(server.held))]
    assert json.dumps(MESSAGES) == original
    assert session.history() == MESSAGES


def test_nothing_is_deleted_without_an_encoder(open_session):
    session, server = open_session(preset="classic", window=200_000), Server()
    for end in range(1, len(MESSAGES) + 1, 2):
        send(session, server, end)
    assert (server.deleted, len(server.held)) == ([], 40)


def test_an_encoder_that_returns_no_request_is_named(open_session):
    session, server = open_session(preset="classic", window=200_000, cache_edit_encoder=lambda *_: None), Server()
    with pytest.raises(EbblineError) as raised:
        for end in range(1, len(MESSAGES) + 1, 2):
            send(session, server, end)
    assert (raised.value.code, raised.value.place) == ("callback_failed", "cache_edit_encoder")
