"""Servers that frame, compress, count or refuse in ways of their own."""

import gzip
import json
import threading
import time

import pytest
from scripted import MESSAGE, WITH_TOOLS, streams

PATH = "/v1/chat/completions"
TOOL = {"type": "function", "function": {"name": "read", "parameters": {"type": "object"}}}
CHAT = {"model": "house", "stream": True, "tools": [TOOL], "messages": [{"role": "user", "content": "Hello"}]}
USAGE = {"prompt_tokens": 50, "completion_tokens": 1}
DONE = b"data: [DONE]\n\n"
RECALL = {"index": 0, "id": "call_0123456789", "function": {"name": "recall_history", "arguments": '{"ref":"m0"}'}}


def chunk(delta, finish_reason=None, **fields):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return f"data: {json.dumps({'id': 'c1', 'choices': [choice], **fields})}\n\n".encode()


@pytest.mark.parametrize(
    "tail", [b'{"error": {"code": 503}}', b"<html>Try again later</html>", chunk({}, "stop")[:-1] + DONE[:-1]]
)
def test_what_ends_a_stream_and_is_no_event_reaches_the_client(gateway, upstream, tail):
    upstream.script = [streams([chunk({"content": "half"}), tail])]
    assert gateway.post(CHAT, PATH).body == chunk({"content": "half"}) + tail


@pytest.mark.parametrize(("encoding", "encode"), [("gzip", gzip.compress), ("utf-8", bytes)])
def test_a_response_that_is_encoded_unasked_is_read(gateway, upstream, encoding, encode):
    message = {**MESSAGE, "content": [{"type": "text", "text": "Hi"}], "stop_reason": "end_turn"}
    upstream.script = [lambda call: call.answer(200, encode(json.dumps(message).encode()), content_encoding=encoding)]
    response = gateway.post(WITH_TOOLS)
    assert (json.loads(response.body), response.headers["content-encoding"]) == (message, None)


def test_a_refusal_that_is_compressed_unasked_is_read(gateway, upstream):
    reply, refusal = [chunk({"content": "Hi"}, "stop"), DONE], gzip.compress(b"Unknown field: stream_options")
    upstream.script = [lambda call: call.answer(422, refusal, content_encoding="gzip"), streams(reply)]
    assert gateway.post(CHAT, PATH).body == b"".join(reply)


def test_a_server_that_refuses_stream_options_gets_none_and_its_calls_are_reported_as_uncounted(gateway, upstream):
    reply = [chunk({"content": "Hi"}, "stop"), DONE]
    refusal = {"detail": "stream_options: extra inputs are not permitted"}
    upstream.script = [lambda call: call.answer(422, refusal) if b"stream_options" in call.body else call.stream(reply)]
    assert [gateway.post(CHAT, PATH).body for _ in range(2)] == [b"".join(reply)] * 2
    assert ["stream_options" in call.json for call in upstream.calls] == [True, False, False]
    assert gateway.report()["total"]["uncounted"] == 2


def test_a_request_with_as_many_tools_as_are_allowed_gets_no_more(gateway, upstream):
    upstream.script = [streams([chunk({"content": "Hi"}, "stop"), DONE])]
    tools = [{"type": "function", "function": {"name": f"tool{number}"}} for number in range(128)]
    gateway.post({**CHAT, "tools": tools}, PATH)
    assert upstream.calls[0].json["tools"] == tools


@pytest.mark.parametrize("status", [500, 504])
def test_a_passing_failure_that_speaks_of_functions_is_handed_on(gateway, upstream, status):
    turns = [{"role": role, "content": f"{role} says " * 100} for role in ("user", "assistant") * 2]
    upstream.script = [lambda call: call.answer(status, {"error": "FUNCTION_INVOCATION_TIMEOUT in a tool"})]
    chat = {"model": "house", "messages": [*turns, *CHAT["messages"]]}
    assert [gateway.post(chat, PATH).status for _ in range(2)] == [status, status]
    assert ["tools" in call.json for call in upstream.calls] == [True, True]


def test_a_recall_with_no_finish_reason_is_answered_and_a_sequel_with_usage_in_each_chunk_streams(gateway, upstream):
    may_end = threading.Event()

    def stall(call):
        call.begin()
        call.write(chunk({"content": "It was hello."}, usage=USAGE))
        may_end.wait()
        call.write(chunk({}, "stop", usage=USAGE), DONE, b"")

    upstream.script = [streams([chunk({"role": "assistant", "tool_calls": [RECALL]}), DONE]), stall]
    response = gateway.open("POST", PATH, CHAT).getresponse()
    assert any(b"It was hello." in line for line in response)
    may_end.set()
    assert response.read().endswith(DONE)


def test_white_space_that_keeps_a_connection_open_is_passed_on_at_once(gateway, upstream):
    may_end, reply = threading.Event(), {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}

    def stall(call):
        call.begin(content_type="application/json", transfer_encoding="chunked")
        call.write(b"\n")
        may_end.wait()
        call.write(json.dumps(reply).encode(), b"")

    upstream.script = [stall]
    response = gateway.open("POST", PATH, {**CHAT, "stream": False}).getresponse()
    assert response.read(1) == b"\n"
    may_end.set()
    assert json.loads(response.read()) == reply


def test_an_empty_finish_reason_ends_nothing(gateway, upstream):
    sequel = [chunk({"content": "It was"}, ""), chunk({"content": " hello."}, ""), chunk({}, "stop"), DONE]
    upstream.script = [streams([chunk({"tool_calls": [RECALL]}, ""), chunk({}, "tool_calls"), DONE]), streams(sequel)]
    assert gateway.post(CHAT, PATH).body.count(b'"stop"') == 1


def test_a_gemini_stream_with_a_reason_in_every_element_arrives_whole(gateway, upstream):
    candidates = [{"content": {"parts": [{"text": text}]}, "finishReason": "STOP"} for text in ("one", "two")]
    elements = [{"candidates": [candidate], "usageMetadata": {"promptTokenCount": 5}} for candidate in candidates]

    def trickle(call):
        call.begin()
        call.write(b"[" + json.dumps(elements[0]).encode())
        time.sleep(0.1)
        call.write(b"," + json.dumps(elements[1]).encode() + b"]", b"")

    upstream.script = [trickle]
    body = {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}
    assert json.loads(gateway.post(body, "/v1beta/models/gemini-3-pro:streamGenerateContent").body) == elements


def test_a_negative_output_limit_is_none(gateway, upstream):
    upstream.script = [streams([chunk({"content": "Hi"}, "stop"), DONE])]
    gateway.post({**CHAT, "max_tokens": -1}, PATH)
    assert (upstream.calls[0].json["max_tokens"], gateway.metric('requests_total{outcome="compacted"}')) == (-1, 1)
