"""What Ebbline writes into a request has the shape that the installed SDKs declare."""

import asyncio
import collections.abc
import types
import typing

import pytest
import typing_extensions
from agents_by_hand import AnthropicAgent, ChatAgent, GeminiAgent, ResponsesAgent
from anthropic.types import anthropic_beta_param
from anthropic.types.beta.message_create_params import MessageCreateParamsBase
from google.genai.types import Content, Tool
from openai.types.chat.completion_create_params import CompletionCreateParamsBase
from openai.types.responses.response_create_params import ResponseCreateParamsBase

from ebbline import Session

KNOWN_BETAS = set(typing.get_args(typing.get_args(anthropic_beta_param.AnthropicBetaParam)[1]))
CLEARING = {"clear_tool_uses": True, "keep_thinking_turns": 2}


def fits(value, kind):
    """Stricter than pydantic, which lets unknown keys through and reads an `Iterable` only when it is iterated."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind is object:
        return True
    if origin in (typing_extensions.Required, typing_extensions.NotRequired, typing.Annotated):
        return fits(value, arguments[0])
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, choice) for choice in arguments)
    if origin in (typing.Literal, typing_extensions.Literal):
        return value in arguments
    if typing_extensions.is_typeddict(kind):
        fields = typing_extensions.get_type_hints(kind, include_extras=True)
        required = {name for name, field in fields.items() if typing.get_origin(field) is typing_extensions.Required}
        has_its_keys = isinstance(value, dict) and required <= value.keys() <= fields.keys()
        return has_its_keys and all(fits(item, fields[name]) for name, item in value.items())
    if origin is dict:
        return isinstance(value, dict) and all(fits(item, arguments[1]) for item in value.values())
    if origin and issubclass(origin, collections.abc.Iterable):
        return isinstance(value, list) and all(fits(item, arguments[0]) for item in value)
    return isinstance(value, origin or kind)


def last_request(provider, kind, format, *, window=8_000, **options):
    """The last body of a short run that was compacted, as it arrived, and its headers."""
    run, parameters = provider(window, calls=15), options.pop("parameters", {})
    session = Session(format=format, window=window, **options)
    asyncio.run(kind(session.wrap(kind.connect(run.url)), session, **parameters).run())
    return run.last["body"], run.last["headers"]


def test_the_check_notices_a_wrong_shape():
    edit = {"type": "clear_thinking_20251015", "keep": "all"}
    request = {"model": "m", "max_tokens": 1, "messages": []}
    assert fits({**request, "context_management": {"edits": [edit]}}, MessageCreateParamsBase)
    for wrong in ({**edit, "keep": 3}, {**edit, "kept": "all"}, {"keep": "all"}):
        assert not fits({**request, "context_management": {"edits": [wrong]}}, MessageCreateParamsBase)


def test_anthropics_context_editing(provider):
    parameters = {"thinking": {"type": "enabled", "budget_tokens": 1024}, "extra_headers": {"Anthropic-Beta": "own"}}
    options = {"tiers": {"provider": CLEARING}, "tools": {"plan": "keep"}, "parameters": parameters}
    body, headers = last_request(provider, AnthropicAgent, "anthropic", **options)
    thinking, tool_uses = body["context_management"]["edits"]
    assert (thinking["keep"]["value"], tool_uses["exclude_tools"]) == (2, ["plan"])
    assert fits(body, MessageCreateParamsBase)
    own, *added = headers["anthropic-beta"].split(",")
    assert own == "own"
    assert added and set(added) <= KNOWN_BETAS


def test_anthropics_compaction_on_demand():
    jobs = []
    block = {"type": "compaction", "content": "So far, greetings.", "encrypted_content": "sealed", "signature": "s"}

    def complete(request, job):
        jobs.append(request)
        return {"content": [block], "stop_reason": "compaction", "usage": {"input_tokens": 900, "output_tokens": 9}}

    session = Session(format="anthropic", complete=complete, tiers={"provider": {**CLEARING, "compact": True}})
    history = [{"role": role, "content": f"Hello, {role}. " * 100} for role in ["user", "assistant"] * 5][:-1]
    body = {"model": "claude-opus-5-6", "max_tokens": 1000, "messages": history}
    session.prepare(body)
    session.compact(focus="names")
    [job], after = jobs, session.prepare(body)
    assert job["compaction"]["instructions"] == "names"
    assert "context_management" not in job
    assert after["messages"][0]["content"] == [block]
    for request in (job, after):
        assert fits(request, MessageCreateParamsBase)
        assert set(request["betas"]) <= KNOWN_BETAS


def test_openais_compaction(provider):
    body, _ = last_request(provider, ResponsesAgent, "openai-responses", tiers={"provider": {"compact": True}})
    assert body["context_management"] == [{"type": "compaction", "compact_threshold": 7200}]
    body["tools"][0]["strict"] = False  # the SDK's type wants it of the agent's own tool too
    assert fits(body, ResponseCreateParamsBase)


@pytest.mark.parametrize("model", ["gpt-4.1", "gpt-5.6"])
def test_a_compacted_chat_request(provider, model):
    body, _ = last_request(provider, ChatAgent, "openai-chat", parameters={"model": model})
    assert "recall_history(" in str(body["messages"])
    assert fits(body, CompletionCreateParamsBase)


def test_a_compacted_gemini_request(provider):
    body, _ = last_request(provider, GeminiAgent, "gemini")
    assert "recall_history(" in str(body["contents"])
    # These models forbid unknown fields.
    assert [Content.model_validate(content).role for content in body["contents"]][:1] == ["user"]
    assert Tool.model_validate(*Session(format="gemini").tools).function_declarations[0].name == "recall_history"
