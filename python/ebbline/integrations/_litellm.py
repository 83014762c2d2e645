"""LiteLLM, as a module or as a `Router`. It takes the Chat format for every provider."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

from litellm.types.utils import ModelResponse, all_litellm_params
from litellm.utils import type_to_response_format_param

from .._session.port import Request, run_now, settled
from ..types import Job
from ._exchange import Exchange, Link

# These arguments say how to reach a provider. Jobs repeat them, and the session neither sees nor redacts them.
_TRANSPORT = {*all_litellm_params, "base_url", "extra_headers", "organization", "timeout", "deployment_id"}
_TRANSPORT_PREFIXES = ("aws_", "azure_", "vertex_")
_INJECTION_POINTS = "cache_control_injection_points"


def wrap(client: Any, link: Link) -> Any:
    return _Wrapped(client, link)


class _Wrapped:
    """Has the attributes of the original, whose settings it both reads and sets."""

    _original: Any
    _link: Link

    def __init__(self, original: Any, link: Link) -> None:
        vars(self).update(_original=original._original if isinstance(original, _Wrapped) else original, _link=link)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._original, name, value)

    def completion(self, *positional: Any, **named: Any) -> Any:
        self._link.port.require(is_async=False, what="completion")
        return run_now(self._send(self._original.completion, positional, named))

    async def acompletion(self, *positional: Any, **named: Any) -> Any:
        self._link.port.require(is_async=True, what="acompletion")
        return await self._send(self._original.acompletion, positional, named)

    async def _send(self, completion: Callable[..., Any], positional: Sequence[Any], named: Request) -> Any:
        names = ["model", "messages"]
        if len(positional) > len(names):
            names += list(inspect.signature(completion).parameters)[len(names) :]
        if len(positional) > len(names):
            raise TypeError("Give the arguments after the messages by name")
        arguments = {**dict(zip(names, positional, strict=False)), **named}
        if not arguments.get("messages"):  # A prompt may be stored with LiteLLM, and then there is no history.
            return await settled(completion(**arguments))
        if self._link.port.mode == "on":
            arguments = _with_markers_injected(arguments)
        transport = {name: value for name, value in arguments.items() if _is_transport(name)}
        body = {name: value for name, value in arguments.items() if name not in transport}
        if isinstance(body.get("response_format"), type):
            body["response_format"] = type_to_response_format_param(body["response_format"])
        options = body.get("stream_options") or {}
        adds_usage = bool(body.get("stream")) and "include_usage" not in options and self._link.port.mode == "on"
        if adds_usage:
            body["stream_options"] = {**options, "include_usage": True}

        def complete(request: Request, job: Job) -> Any:
            return completion(
                **{**_with_results_marked(request), **_copied(transport), "timeout": job["timeout_ms"] / 1000}
            )

        def call(request: Request) -> Any:
            is_on = self._link.port.mode == "on"
            return completion(**(_with_results_marked(request) if is_on else request), **transport)

        exchange, result = await self._link.send("openai-chat", body, call, complete)
        if body.get("stream") and not isinstance(result, ModelResponse):
            return _Stream(result, exchange, is_async=self._link.port.is_async, hide_usage=adds_usage)
        await exchange.observe(result)
        return result


def _is_transport(name: str) -> bool:
    return name in _TRANSPORT or name.startswith(_TRANSPORT_PREFIXES)


def _with_markers_injected(arguments: Request) -> Request:
    """Places the cache markers that LiteLLM would add later, so that the session's own agree with them."""
    points, messages = arguments.get(_INJECTION_POINTS) or [], list(arguments["messages"])
    others = [point for point in points if point.get("location") != "message"]
    if len(others) == len(points):
        return arguments
    for point in (point for point in points if point not in others):
        index = point.get("index")
        for at, message in enumerate(messages):
            if message.get("role") == point.get("role") if index is None else int(index) in (at, at - len(messages)):
                messages[at] = {"cache_control": point.get("control") or {"type": "ephemeral"}, **dict(message)}
    return {**arguments, "messages": messages, _INJECTION_POINTS: others or None}


def _with_results_marked(request: Request) -> Request:
    """Claude takes a cache marker on a result, but LiteLLM would leave that of a tool's text inside the result."""

    def marked(message: Any) -> Any:
        content = message.get("content") if isinstance(message, dict) and message.get("role") == "tool" else None
        if not (content and isinstance(content, list) and "cache_control" in content[-1]):
            return message
        last = dict(content[-1])
        return {**message, "cache_control": last.pop("cache_control"), "content": [*content[:-1], last]}

    return {**request, "messages": list(map(marked, request["messages"]))}


def _copied(transport: Request) -> Request:
    """LiteLLM writes into `metadata`, and a job runs beside the caller's next request."""
    return {name: dict(value) if isinstance(value, dict) else value for name, value in transport.items()}


class _Stream:
    """Stands in for LiteLLM's `CustomStreamWrapper`."""

    def __init__(self, original: Any, exchange: Exchange, *, is_async: bool, hide_usage: bool) -> None:
        follow: Any = exchange.follow_async if is_async else exchange.follow
        self._original, self._chunks = original, follow(original, _as_chat_chunk, hide_usage)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Callers tell a stream from a whole response with `isinstance`."""
        return type(self._original)

    def __iter__(self) -> _Stream:
        return self

    def __next__(self) -> Any:
        return next(self._chunks)

    def __aiter__(self) -> _Stream:
        return self

    async def __anext__(self) -> Any:
        if isinstance(self._chunks, AsyncIterator):
            return await anext(self._chunks)
        if (chunk := await asyncio.to_thread(next, self._chunks, None)) is None:
            raise StopAsyncIteration
        return chunk

    def __enter__(self) -> _Stream:
        return self

    def __exit__(self, *exception: object) -> None:
        self._original.__exit__(*exception)

    async def __aenter__(self) -> _Stream:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._original.__aexit__(*exception)


def _as_chat_chunk(chunk: Any) -> Any:
    """LiteLLM's chunk of usage has one empty choice, where OpenAI's has none."""
    usage = getattr(chunk, "usage", None)
    is_empty = not any(each.finish_reason or each.delta.content or each.delta.tool_calls for each in chunk.choices)
    return {"choices": [], "usage": usage} if usage and is_empty else chunk
