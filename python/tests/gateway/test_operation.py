"""Stopping, `report` and `prune`."""

import json
import socket
import threading

import pytest
from gateways import ebbline, eventually
from scripted import HELLO, WITH_TOOLS, ending, opening

from ebbline import FileStore, Session


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_sigterm_lets_a_stream_end_and_takes_no_new_one(gateway, upstream):
    may_end = threading.Event()
    upstream.script = [lambda call: (call.begin(), call.write(*opening()), may_end.wait(), call.write(*ending(), b""))]
    response = gateway.open("POST", "/v1/messages", {**HELLO, "stream": True}).getresponse()
    eventually(lambda: gateway.metric("streams") == 1)
    gateway.process.terminate()
    eventually(lambda: not is_listening(gateway.port))
    may_end.set()
    assert response.read() == b"".join([*opening(), *ending()])
    assert gateway.process.wait() == 0
    assert gateway.report()["total"]["calls"] == 1


def test_the_report_is_the_providers_usage_and_shows_a_loss_as_a_loss(gateway, tmp_path):
    gateway.post(WITH_TOOLS)
    gateway.post({**HELLO, "model": "local\x1b[2J"})
    eventually(lambda: gateway.metric('tokens_total{kind="input"}') == 80)
    report = gateway.report()
    # The stand-in counts 40 tokens of input and 5 of output, which Sonnet prices at $3 and $15 a million.
    assert report["total"]["dollars"] == pytest.approx(195e-6)
    assert report["total"]["estimated_dollars_saved"] < 0
    assert [row["model"] for row in report["models"]] == ["claude-sonnet-4-5", "local\x1b[2J"]
    assert [(row["calls"], row["unpriced"]) for row in report["days"]] == [(2, 1)]

    text = ebbline(tmp_path, "report", "--store", gateway.store).stdout
    assert "Ebbline lost an estimated $" in text
    assert "leave out 1 call" in text
    assert "\x1b" not in text


def test_inspect_reads_a_gateways_store(gateway, tmp_path):
    id = gateway.post(HELLO).headers["x-ebbline-conversation"]
    gateway.stop()
    checked = ebbline(tmp_path, "inspect", "store", "--check")
    assert (checked.returncode, checked.stdout) == (0, f"{id}: ok\n")


def test_an_empty_store_has_a_report_too(tmp_path):
    assert ebbline(tmp_path, "report").stdout.startswith("No call")


def age(store, id, days):
    """Moves a conversation's requests into the past."""
    records = [json.loads(line) for line in store.read(id, 0)]
    store.delete(id)
    for record in records:
        record.update({"at": record["at"] - days * 86_400_000} if "at" in record else {})
    store.append(id, 0, [json.dumps(record) for record in records])


def test_old_conversations_are_erased_and_other_programs_sessions_are_not(start_gateway, upstream, tmp_path):
    gateway, store = start_gateway(upstream.url), FileStore(tmp_path / "store")
    old, recent, new = (gateway.post(HELLO, x_ebbline_session=name).headers["x-ebbline-conversation"] for name in "abc")
    gateway.stop()
    Session(format="anthropic", store=store, id="mine").prepare(HELLO, now=0)
    for id in store.list():
        if id.startswith("spending-"):
            store.delete(id)
    age(store, old, 31)
    age(store, recent, 10)

    start_gateway(upstream.url)
    eventually(lambda: set(store.list()) == {recent, new, "mine"})
    assert ebbline(tmp_path, "prune", "--store", "store", "--keep-days", 7).stdout == "Conversations erased: 1\n"
    assert set(store.list()) == {new, "mine"}
    assert ebbline(tmp_path, "prune", "--store", "store", "--conversation", "mine").returncode == 1
    assert ebbline(tmp_path, "prune", "--store", "store", "--conversation", new).returncode == 0
    assert store.list() == ["mine"]


def test_a_conversation_is_erased_with_those_of_its_subagents(gateway, tmp_path):
    id = gateway.post(HELLO, x_session_id="chat").headers["x-ebbline-conversation"]
    gateway.post(HELLO, x_session_id="chat", x_claude_code_agent_id="helper")
    gateway.stop()
    assert ebbline(tmp_path, "prune", "--store", "store", "--conversation", id).returncode == 0
    assert not [log for log in FileStore(tmp_path / "store").list() if log.startswith("gateway-")]


def test_a_conversation_that_is_erased_while_in_use_begins_anew(gateway, upstream, tmp_path):
    gateway.post(WITH_TOOLS)
    assert ebbline(tmp_path, "prune", "--store", "store", "--keep-days", 0).stdout == "Conversations erased: 1\n"
    assert [gateway.post(WITH_TOOLS).status for _ in range(2)] == [200, 200]
    assert b"recall_history" in upstream.calls[-1].body
