"""A hidden recall goes back only where it belongs, and changes nothing that the client has said."""

import json

import pytest

PATH = "/v1/chat/completions"
TOOLS = [{"type": "function", "function": {"name": "pay", "parameters": {"type": "object"}}}]
RANDOM_ID = "call_9xQ2mVb7Kd4TzR1cLw8p"


def user(text):
    return {"role": "user", "content": text}


def call(id, name, arguments):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def assistant(text, *calls):
    return {"role": "assistant", "content": text, **({"tool_calls": list(calls)} if calls else {})}


def result(id):
    return {"role": "tool", "tool_call_id": id, "content": "Paid."}


def answers(message):
    choice = {"message": message, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
    return lambda request: request.answer(200, {"id": "c1", "choices": [choice]})


def ask(gateway, *messages, **fields):
    response = gateway.post({"model": "house", "tools": TOOLS, "messages": list(messages), **fields}, PATH)
    return json.loads(response.body)["choices"][0]["message"]


def recalls(text=None, arguments='{"ref":"m2"}'):
    return answers(assistant(text, call("call_7Hd2Kp9sWq4LmX3v", "recall_history", arguments)))


@pytest.mark.parametrize("id", ["functions.pay:1", "call_000000000001", "call_s1t2c0", "functions.GetUserInfo:0"])
def test_a_call_id_that_was_counted_leads_to_nobody_elses_exchange(gateway, upstream, id):
    paying = assistant(None, call(id, "pay", "{}"))
    upstream.script = [recalls(), answers(paying), answers(assistant("Done."))]
    alice = [user("Hi"), assistant("Hello"), user("My word is plum")]
    ask(gateway, *alice)
    ask(gateway, user("Hi"), assistant("Hello"), user("I am Bob"), paying, result(id))
    assert b"plum" not in upstream.calls[-1].body
    ask(gateway, *alice, paying, result(id))
    assert upstream.calls[-1].body.count(b"plum") == 2


@pytest.mark.parametrize("id", [RANDOM_ID, "functions.pay:1"])
def test_a_call_that_the_client_has_changed_goes_out_as_the_client_has_it(gateway, upstream, id):
    upstream.script = [recalls(), answers(assistant(None, call(id, "pay", '{"sum":9000}'))), answers(assistant("Ok"))]
    ask(gateway, user("Pay"))
    approved = assistant(None, call(id, "pay", '{"sum":90}'))
    ask(gateway, user("Pay"), approved, result(id))
    sent = upstream.calls[-1].json["messages"]
    assert (sent[-2], len(sent)) == (approved, 5 if id == RANDOM_ID else 3)


def test_arguments_that_are_only_spelled_anew_keep_their_exchange(gateway, upstream):
    paying = answers(assistant(None, call("call_0", "pay", '{"sum":9,"to":"Ada"}')))
    upstream.script = [recalls(), paying, answers(assistant("Ok"))]
    ask(gateway, user("Pay"))
    respelled = assistant(None, call("call_0", "pay", '{"to": "Ada", "note": null, "sum": 9}'))
    ask(gateway, user("Pay"), respelled, result("call_0"))
    assert len(upstream.calls[-1].json["messages"]) == 5


def test_a_recall_whose_arguments_are_no_json_does_not_spoil_the_history(gateway, upstream):
    upstream.script = [recalls(arguments='{"ref": m0}'), answers(assistant("Done."))]
    ask(gateway, user("Pay"))
    assert upstream.calls[1].json["messages"][1]["tool_calls"][0]["function"]["arguments"] == "{}"


@pytest.mark.parametrize(("first", "last"), [('{"answer":"let me look"}', '{"answer":"42"}'), ('{"answer":"42"}', "")])
def test_a_structured_reply_is_the_last_text_alone(gateway, upstream, first, last):
    upstream.script = [recalls(first), answers(assistant(last))]
    assert ask(gateway, user("Sum?"), response_format={"type": "json_object"})["content"] == '{"answer":"42"}'


@pytest.mark.parametrize("constraint", [{"guided_json": {"type": "object"}}, {"grammar": 'root ::= "a"'}])
def test_a_reply_that_is_held_to_a_grammar_gets_no_tool(gateway, upstream, constraint):
    upstream.script = [answers(assistant("a"))]
    ask(gateway, *[user("a b " * 400), assistant("c d " * 400)] * 2, user("Go"), tools=None, **constraint)
    assert not upstream.calls[0].json["tools"]


def test_a_model_that_takes_only_built_in_tools_is_asked_again_without_recall(gateway, upstream):
    def respond(request):
        if b"recall_history" in request.body:
            return request.answer(400, {"error": {"message": "Function tools are not supported by this model."}})
        return request.answer(200, {"id": "r1", "status": "completed", "output": []})

    upstream.script = [respond]
    body = {"model": "research", "tools": [{"type": "web_search_preview"}], "input": [user("Hi")]}
    assert [gateway.post(body, "/v1/responses").status for _ in range(2)] == [200, 200]
    assert [len(request.json["tools"]) for request in upstream.calls] == [2, 1, 1]


def test_tools_that_are_no_list_are_not_overwritten(gateway, upstream):
    contents = [{"role": role, "parts": [{"text": "a b " * 400}]} for role in ["user", "model"] * 2 + ["user"]]
    body = {"contents": contents, "tools": {"function_declarations": [{"name": "pay"}]}}
    gateway.post(body, "/v1beta/models/gemini-3-pro:generateContent")
    assert upstream.calls[0].json == body
