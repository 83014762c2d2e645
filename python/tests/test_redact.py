"""What `redact` removes is neither sent nor stored, wherever in a request it stands."""

import json
import re

import pytest

from conversation import SUMMARY, body, file_text, history, play, prepare, time_of, tool_round
from ebbline import FileStore, Session

KEY = "sk-secret"


def redact(text):
    return re.sub(r"\bsk-\S+", "[key]", text)


def stored(folder):
    return "".join(path.read_text("utf-8") for path in folder.rglob("*") if path.is_file())


def assert_clean(*texts):
    for text in texts:
        assert "[key]" in text
        assert KEY not in text


def test_redacted_text_is_neither_stored_nor_sent(open_session, tmp_path):
    jobs = []

    def complete(request, job):
        jobs.append(request)
        return f"{SUMMARY} The key is {KEY}."

    options = {"store": FileStore(tmp_path), "id": "run", "complete": complete, "redact": redact}
    session, messages = open_session(**options), history(12, task=f"Use {KEY} to check the logs.")
    messages[5:7] = tool_round(2, f"{KEY}\n" + file_text(2, lines=2000))
    messages[-2:] = tool_round(11, f'data: {{"key": "{KEY}"}}')
    messages[7]["content"][1]["input"]["path"] = f"{KEY}.txt"
    session.pin(f"Never print {KEY}.")
    sent = play(session, messages)
    session.compact(now=time_of(messages))
    sent += [prepare(session, messages), prepare(open_session(**options), messages)]
    assert_clean(json.dumps(sent), json.dumps(jobs), stored(tmp_path))
    assert sent[-1] == sent[-2]
    assert KEY in messages[0]["content"]


@pytest.mark.parametrize(
    ("options", "block"),
    [
        ({"instructions": f"Log in with {KEY}"}, {"type": "text", "text": "Hello"}),
        ({}, {"type": "image", "source": {"type": "url", "url": f"https://example.com/a.png?key={KEY}"}}),
        ({}, {"type": "document", "title": KEY, "source": {"type": "file", "file_id": "file_1"}}),
    ],
)
def test_instructions_and_what_describes_an_attachment_are_cleaned(options, block, tmp_path):
    session = Session(format="anthropic", store=FileStore(tmp_path), redact=redact, **options)
    assert_clean(json.dumps(prepare(session, [{"role": "user", "content": [block]}])), stored(tmp_path))


def test_arguments_that_are_json_text_are_cleaned_as_values_and_stay_json():
    def messages(arguments):
        call = {"id": "a", "type": "function", "function": {"name": "run", "arguments": arguments}}
        result = {"role": "tool", "tool_call_id": "a", "content": "done"}
        return [{"role": "user", "content": "Log in"}, {"role": "assistant", "tool_calls": [call]}, result]

    def sent(arguments):
        request = Session(format="openai-chat", redact=redact).prepare(
            {"model": "gpt-4.1", "messages": messages(arguments)}
        )
        return request["messages"][1]["tool_calls"][0]["function"]["arguments"]

    assert json.loads(sent(json.dumps({"keys": ["a", f"b\n{KEY}"]}))) == {"keys": ["a", "b\n[key]"]}
    assert sent('{ "spelled": "oddly" }') == '{ "spelled": "oddly" }'
    assert sent(f"not JSON {KEY}") == "not JSON [key]"


@pytest.mark.filterwarnings("ignore:The server holds")
@pytest.mark.parametrize("held", [{}, {"previous_response_id": "resp_1"}])
@pytest.mark.parametrize("turn", [f"Use {KEY}", [{"role": "user", "content": f"Use {KEY}"}]])
def test_a_string_input_and_a_turn_of_a_server_held_history_are_cleaned(held, turn, tmp_path):
    session = Session(format="openai-responses", store=FileStore(tmp_path), redact=redact)
    given = {"model": "gpt-5", "instructions": f"The key is {KEY}", "input": turn, **held}
    for _ in range(2):
        request = session.prepare(given)
        assert_clean(json.dumps(request["input"]), request["instructions"])
    assert KEY not in stored(tmp_path)
    assert KEY in str(given["input"])


def test_a_system_block_is_not_left_empty():
    session = Session(format="anthropic", redact=lambda text: text.replace(KEY, ""))
    request = session.prepare(body(history(0), system=[{"type": "text", "text": KEY}]))
    assert request["system"][0]["text"] == "(empty)"


def test_a_servers_credentials_are_sent_but_neither_stored_nor_given_to_a_job(tmp_path):
    jobs = []
    session = Session(
        format="openai-responses",
        store=FileStore(tmp_path),
        complete=lambda request, job: jobs.append(request) or SUMMARY,
    )
    tools = [{"type": "mcp", "server_label": "docs", "authorization": KEY, "headers": {"X-Key": KEY}}]
    turns = [{"role": ("user", "assistant")[number % 2], "content": file_text(number)} for number in range(21)]
    assert session.prepare({"model": "gpt-5", "tools": tools, "input": turns})["tools"] == tools
    session.observe({"input_tokens": session.plan["tokens_after"]})
    session.compact()
    assert KEY not in stored(tmp_path)
    assert [job.get("tools") for job in jobs] == [None]
