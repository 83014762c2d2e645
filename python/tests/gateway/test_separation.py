"""Whose conversation a request is, and whose credential a job may use."""

import asyncio
import json

import anthropic
import pytest
from agents_by_hand import AnthropicAgent
from scripted import HELLO, MESSAGE, RECALL, WITH_TOOLS, says

from ebbline import FileStore

UUID = "ef44eaee-136a-40db-a51d-3c1f0afd327a"


def conversation_of(gateway, body=HELLO, **headers):
    return gateway.post(body, **headers).headers["x-ebbline-conversation"]


def chat(*texts):
    turns = [{"role": ("user", "assistant")[number % 2], "content": text} for number, text in enumerate(texts)]
    return {**WITH_TOOLS, "messages": turns}


def recalls(call):
    call.answer(200, {**MESSAGE, "content": [RECALL], "stop_reason": "tool_use"})


@pytest.mark.parametrize(
    "id",
    [
        {},
        {"x_ebbline_session": UUID},
        {"x_session_id": "supportchat20260101prod"},
        {"x_session_id": "CustomerSupportChatSession"},
        {"thread_id": "chat-2026-12-29-0001"},
    ],
)
def test_two_credentials_with_identical_histories_share_nothing(gateway, upstream, id):
    upstream.script = [recalls, says("Found.")]
    first = conversation_of(gateway, chat("Hello"), x_api_key="one", **id)
    later = chat("Hello", "Found.", "Go on")
    assert conversation_of(gateway, later, x_api_key="two", **id) != first
    assert RECALL["id"].encode() not in upstream.calls[-1].body
    assert conversation_of(gateway, later, x_api_key="one", **id) == first
    assert RECALL["id"].encode() in upstream.calls[-1].body


@pytest.mark.parametrize("id", [{"x_claude_code_session_id": UUID}, {"x_session_id": "ses_d3d3a8618ffeFnmKEDG3wshvB7"}])
def test_a_refreshed_login_keeps_its_conversation_only_with_the_same_history(gateway, upstream, id):
    upstream.script = [recalls, says("Found.")]
    gateway.post(chat("My word is plum"), x_api_key=None, authorization="Bearer old", **id)
    upstream.script = [recalls, says("Found.")]
    gateway.post(chat("Hello", "Found.", "Go on"), x_api_key=None, authorization="Bearer stranger", **id)
    assert not any(b"plum" in call.body for call in upstream.calls[2:])
    gateway.post(chat("My word is plum", "Found.", "Go on"), x_api_key=None, authorization="Bearer new", **id)
    assert upstream.calls[-1].body.count(b"plum") == 2


def test_a_key_in_any_header_is_a_credential_and_one_for_a_single_request_is_not(gateway):
    for header, sessions in [("ocp_apim_subscription_key", 2), ("helicone_auth", 2), ("idempotency_key", 1)]:
        assert len({conversation_of(gateway, **{header: value}) for value in ("one", "two")}) == sessions


def test_a_hidden_exchange_leaves_with_the_history_that_it_quotes(gateway, upstream):
    upstream.script = [recalls, says("Found.")]
    gateway.post(chat("My word is plum"), x_ebbline_session="s")
    gateway.post(chat("My word is gone", "Found.", "Go on"), x_ebbline_session="s")
    assert b"plum" not in upstream.calls[-1].body


def test_subagents_and_conversations_with_no_id_are_kept_apart(gateway):
    main = conversation_of(gateway, x_claude_code_session_id=UUID)
    assert conversation_of(gateway, x_claude_code_session_id=UUID, x_claude_code_agent_id="a1") != main
    assert conversation_of(gateway, chat("One")) != conversation_of(gateway, chat("Two"))
    assert conversation_of(gateway, chat("One")) == conversation_of(gateway, chat("One", "Yes", "More"))


def test_a_host_that_sends_only_its_latest_messages_stays_in_one_conversation(gateway):
    texts = [f"Message {number}" for number in range(31)]
    assert len({conversation_of(gateway, chat(*texts[max(0, end - 9) : end])) for end in range(1, 32, 2)}) == 1


def test_a_clients_own_rewind_and_compaction_break_nothing(provider, start_gateway):
    run = provider(16_000, calls=30, curious=True)
    gateway = start_gateway(run.url, "--window", 16_000)
    client = AnthropicAgent.connect(gateway.url).with_options(default_headers={"x-session-id": UUID})
    agent = AnthropicAgent(client, stream=True, model="claude-opus-5-6")
    asyncio.run(agent.run())
    del agent.history[11:]
    assert "Done with alpha" in asyncio.run(agent.run())
    agent.history = [agent.user("A summary of what came before. Task beta")]
    assert "Done with beta" in asyncio.run(agent.run())
    assert (run.stats["mixed"], gateway.metric('requests_total{outcome="failed_open"}')) == (0, 0)
    assert all("thinking" in refusal for refusal in run.stats["rejected"])


@pytest.mark.parametrize(
    ("credential", "runs_jobs"),
    [
        ({"api_key": "sk-ant-api03-hush"}, True),
        ({"auth_token": "3f9a.hush"}, True),
        ({"auth_token": "sk-ant-oat01-hush"}, False),
        ({"auth_token": "eyJhush.eyJhush.hush"}, False),
        ({"auth_token": "hush", "default_headers": {"anthropic-beta": "oauth-2025-04-20"}}, False),
    ],
)
def test_jobs_run_only_on_an_api_key_and_no_credential_is_kept(
    provider, start_gateway, tmp_path, credential, runs_jobs
):
    run = provider(16_000)
    gateway = start_gateway(run.url, "--window", 16_000, "--preset", "classic")
    client, history = anthropic.Anthropic(base_url=gateway.url, **credential), []
    for turn in range(30):
        history.append({"role": "user", "content": f"Tell me about part {turn}."})
        client.messages.create(**{**WITH_TOOLS, "messages": history})
        history.append({"role": "assistant", "content": f"Part {turn} works like this. " * 100})
    report = gateway.report()
    assert report["total"]["jobs"] == run.stats["jobs"]
    assert (run.stats["jobs"] > 0) == runs_jobs
    stored = [path.read_text() for path in (tmp_path / "store").rglob("*") if path.is_file()]
    assert "hush" not in json.dumps([stored, FileStore(gateway.store).list(), gateway.log])
