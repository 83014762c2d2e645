"""`send` against a provider on loopback, through the real SDKs."""

import anthropic
import openai
import pytest

from conversation import body, file_text, history, tool_round
from ebbline import EbblineError, MemoryStore


def claude(run):
    client = anthropic.Anthropic(base_url=run.url, api_key="test", max_retries=0)
    return lambda request: client.messages.create(**request)


def gpt(run):
    client = openai.OpenAI(base_url=f"{run.url}/v1", api_key="test", max_retries=0)
    return lambda request: client.chat.completions.create(**request)


def chat_history(rounds):
    messages = history(0)
    for number in range(rounds):
        call = {"id": f"call_{number}", "type": "function", "function": {"name": "read_file", "arguments": "{}"}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": file_text(number)})
    return messages


NO_TASK = [{"role": "assistant", "content": "Done."}, {"role": "user", "content": "Thank you."}]


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "gpt-4o", "llama-3", "qwen3"])
def test_a_real_overflow_teaches_the_true_limit(open_session, provider, store, model):
    run, events, is_claude = provider(9000), [], model.startswith("claude")
    options = {"format": "anthropic" if is_claude else "openai-chat", "window": 100_000, "store": store, "id": "run"}
    options["tools"] = {"*": "keep"}  # or the first request might be compacted for its price
    request = {"model": model, "max_tokens": 1000, "messages": (history if is_claude else chat_history)(60) + NO_TASK}
    call = (claude if is_claude else gpt)(run)

    response = open_session(on_event=events.append, **options).send(request, call)
    assert response.usage
    assert [event["cause"] for event in events if event["type"] == "recovery"] == ["overflow"]
    assert [event["type"] for event in events].count("usage") == 1

    open_session(**options).send({**request, "messages": request["messages"] + NO_TASK}, call)
    assert len(run.stats["rejected"]) == 1


def test_an_overflow_that_nothing_cures_is_tried_a_bounded_number_of_times(open_session, provider):
    run = provider(20)
    with pytest.raises((anthropic.BadRequestError, EbblineError)):
        open_session().send(body(history(20)), claude(run))
    assert 1 <= len(run.stats["rejected"]) <= 5


def test_a_quota_error_passes_through_and_changes_nothing(open_session, provider):
    run, session = provider(100_000, quota=0), open_session()
    request = body(history(12))
    before = session.prepare(request)
    with pytest.raises(anthropic.RateLimitError):
        session.send(request, claude(run))
    assert len(run.stats["rejected"]) == 1
    assert session.prepare(request) == before


def test_stale_thinking_is_dropped_and_the_request_sent_once_more(open_session, provider):
    run, events = provider(100_000), []
    elsewhere = claude(run)(body(history(0, task="Hello"), model="claude-opus-5-6"))
    assert elsewhere.content[0].type == "thinking"
    messages = [*history(0), {"role": "assistant", "content": elsewhere.content}, NO_TASK[1]]
    open_session(on_event=events.append).send(body(messages, model="claude-opus-5-6"), claude(run))
    assert [event["cause"] for event in events if event["type"] == "recovery"] == ["stale_thinking"]
    assert len(run.stats["rejected"]) == 1


def test_a_response_with_no_usage_is_still_returned(open_session):
    stream = iter(["chunk"])
    assert open_session().send(body(history(0) + tool_round(0)), lambda request: stream) is stream


def test_a_response_is_returned_though_the_store_fails_as_its_usage_is_written(open_session):
    store, response = MemoryStore(), {"usage": {"input_tokens": 700, "output_tokens": 9}}
    session = open_session(store=store)

    def call(request):
        store.append = None
        return response

    with pytest.warns(RuntimeWarning, match="usage may not be recorded"):
        assert session.send(body(history(1)), call) is response
    with pytest.raises(EbblineError) as raised:
        session.send(body(history(2)), call)
    assert raised.value.code == "store_failed"


def test_neither_a_response_nor_a_providers_error_is_lost_to_the_bookkeeping(open_session):
    def listen(event):
        assert event["type"] != "usage"

    session, response = open_session(on_event=listen), {"usage": {"input_tokens": 900}}
    with pytest.warns(RuntimeWarning, match="on_event"):
        assert session.send(body(history(1)), lambda request: response) is response

    store = MemoryStore()

    def refuse(request):
        store.read = None
        raise ConnectionError

    with pytest.raises(ConnectionError):
        open_session(store=store).send(body(history(1)), refuse)
