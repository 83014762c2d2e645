"""The Google Gen AI SDK.

It is wrapped where requests have become REST bodies, below chats and automatic function calling.
"""

from __future__ import annotations

import copy
import json
import re
from collections.abc import AsyncIterator, Callable, Iterator
from itertools import chain, islice
from typing import Any

from google import genai
from google.genai.models import AsyncModels, Models

from .._async_session import AsyncSession
from .._host import Request
from .._runtime import run_now
from .._session import Session
from ..types import Job
from ._conversations import Conversations
from ._exchange import Exchange, send, settled
from ._recall import definition, recall

__all__ = ["recall_tool"]

_ENDPOINT = re.compile(r"(?P<folder>.*?)(?P<model>[^/]+):(generate|streamGenerate)Content")


def recall_tool(session: Session | AsyncSession) -> Callable[..., Any]:
    """The recall tool as a function, for automatic function calling."""
    conversations = Conversations.of(session)

    async def awaited(ref: str | None = None, query: str | None = None, page: int | None = None) -> str:
        given = {"ref": ref, "query": query, "page": page}
        return await recall(conversations, None, {name: value for name, value in given.items() if value is not None})

    def blocking(ref: str | None = None, query: str | None = None, page: int | None = None) -> str:
        return run_now(awaited(ref, query, page))

    tool: Callable[..., Any] = awaited if conversations.is_async else blocking
    tool.__name__, tool.__doc__, _ = definition()
    # The SDK checks a call's arguments against the annotations, which it needs as types.
    tool.__annotations__ = {"ref": str | None, "query": str | None, "page": int | None, "return": str}
    return tool


def wrap(client: Any, conversations: Conversations) -> Any:
    conversations.home.adopt("gemini", None)
    client = getattr(client, "_original", client)
    transport: Any = _Transport(client._api_client, conversations)
    wrapped = object.__new__(_Client)
    vars(wrapped).update(vars(client), _original=client, _models=Models(transport), _aio=copy.copy(client.aio))
    wrapped._aio._models = AsyncModels(transport)
    return wrapped


class _Client(genai.Client):
    def __del__(self) -> None:
        """The connections are those of the original, which this keeps alive."""


class _Transport:
    """Stands in for the SDK's API client."""

    def __init__(self, api: Any, conversations: Conversations) -> None:
        self._api, self._conversations = api, conversations

    def __getattr__(self, name: str) -> Any:
        return getattr(self._api, name)

    def request(self, http_method: str, path: str, request_dict: Request, http_options: Any = None) -> Any:
        if not _ENDPOINT.match(path):
            return self._api.request(http_method, path, request_dict, http_options)
        return run_now(self._whole(self._api.request, path, request_dict, http_options, is_async=False))

    async def async_request(self, http_method: str, path: str, request_dict: Request, http_options: Any = None) -> Any:
        if not _ENDPOINT.match(path):
            return await self._api.async_request(http_method, path, request_dict, http_options)
        return await self._whole(self._api.async_request, path, request_dict, http_options, is_async=True)

    def request_streamed(self, method: str, path: str, body: Request, options: Any = None) -> Iterator[Any]:
        def begun(*arguments: Any) -> Iterator[Any]:
            chunks = self._api.request_streamed(*arguments)
            return chain(list(islice(chunks, 1)), chunks)  # nothing is sent until the first chunk is asked for

        exchange, chunks = run_now(self._send(begun, path, body, options, is_async=False))
        return exchange.tap(chunks, read=_body)

    async def async_request_streamed(
        self, method: str, path: str, body: Request, options: Any = None
    ) -> AsyncIterator[Any]:
        exchange, chunks = await self._send(self._api.async_request_streamed, path, body, options, is_async=True)
        return exchange.tap_async(chunks, read=_body)

    async def _whole(self, post: Callable[..., Any], path: str, body: Request, options: Any, *, is_async: bool) -> Any:
        exchange, response = await self._send(post, path, body, options, is_async=is_async)
        await exchange.observe(_body(response))
        return response

    async def _send(
        self, post: Callable[..., Any], path: str, body: Request, options: Any, *, is_async: bool
    ) -> tuple[Exchange, Any]:
        self._conversations.require(is_async=is_async, what="client.aio" if is_async else "the call")
        endpoint = _ENDPOINT.match(path)
        assert endpoint, "the SDK streams nothing but generated content"

        def call(request: Request) -> Any:
            return post("post", path, _without_model(request), options)

        async def complete(request: Request, job: Job) -> Any:
            whole = self._api.async_request if is_async else self._api.request
            job_path = f"{endpoint['folder']}{request['model']}:generateContent"
            return _body(await settled(whole("post", job_path, _without_model(request), options)))

        named = {**body, "model": endpoint["model"]}
        return await send(self._conversations, "gemini", named, call, complete)


def _without_model(request: Request) -> Request:
    """The REST API has the model in its path."""
    return {name: value for name, value in request.items() if name != "model"}


def _body(response: Any) -> Any:
    return json.loads(response.body or "{}")
