"""Wraps a client of the Anthropic or OpenAI SDK, which are built alike.

Every method of theirs, helpers and raw responses included, ends in `client.request`. A copy of the client with that
one method replaced keeps all of its types.
"""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from .._session.port import Request, Source, run_now, settled
from ..types import Format, Job
from ._exchange import Exchange, Link, pieces, pieces_async

_ABSENT = ("NotGiven", "Omit")
_BETAS = "anthropic-beta"
_RAW = "X-Stainless-Raw-Response"  # The SDK sets this header on a call that is to return its response unparsed.
_BODY_HEADERS = ("content-length", "content-encoding", "transfer-encoding")


@dataclass(frozen=True)
class Sdk:
    formats: Mapping[str, Format]
    """The format of each endpoint, by its path."""
    adjust: Callable[[Any, Link], None] = lambda client, link: None
    """Makes any further change to a wrapped client."""


def wrap_client(client: Any, link: Link, sdk: Sdk) -> Any:
    kind = type(client)
    is_async = inspect.iscoroutinefunction(kind.request)
    link.port.require(is_async=is_async, what="the client")

    async def request_async(cast_to: Any, options: Any, **streaming: Any) -> Any:
        def forward(options: Any, cast_to: Any = cast_to, streaming: Mapping[str, Any] = streaming) -> Any:
            return kind.request(client, cast_to, options, **streaming)

        format = sdk.formats.get(options.url.partition("?")[0]) if options.method.lower() == "post" else None
        if format is None or not isinstance(options.json_data, Mapping):
            return await settled(forward(options))
        call = _ModelCall(forward, options, format, bool(streaming.get("stream")), client.default_headers)
        if not link.answers_recall:
            return await call.make(link)
        response = await call.relay(link)
        stream, stream_cls = bool(streaming.get("stream")), streaming.get("stream_cls")
        parse = partial(client._process_response, cast_to=cast_to, options=options, response=response)
        return await settled(parse(stream=stream, stream_cls=stream_cls))

    def request_blocking(cast_to: Any, options: Any, **streaming: Any) -> Any:
        return run_now(request_async(cast_to, options, **streaming))

    def with_options(**options: Any) -> Any:
        return wrap_client(kind.copy(client, **options), link, sdk)

    wrapped = kind.copy(client)
    wrapped.request = request_async if is_async else request_blocking
    wrapped.copy = wrapped.with_options = with_options
    sdk.adjust(wrapped, link)
    return wrapped


class _ModelCall:
    def __init__(
        self,
        forward: Callable[..., Any],
        options: Any,
        format: Format,
        streams: bool,
        client_headers: Mapping[str, Any],
    ) -> None:
        self._forward, self._options, self._format, self._streams = forward, options, format, streams
        self._headers: dict[str, Any] = dict(options.headers or {})
        self._client_headers = client_headers

    async def make(self, link: Link) -> Any:
        body = self._body()
        adds_usage = link.port.mode == "on" and self._lacks_usage(body)
        if adds_usage:
            body["stream_options"] = {**(body.get("stream_options") or {}), "include_usage": True}
        exchange, result = await link.send(self._format, body, partial(self._call, link, self._headers), self._complete)
        if self._streams:
            await self._follow(exchange, result, is_async=link.port.is_async, hide_usage=adds_usage)
        elif hasattr(result, "http_response"):
            raw = result.http_response
            await settled(raw.aread() if link.port.is_async else raw.read())
            await exchange.observe(raw.json())
        else:
            await exchange.observe(result)
        return result

    async def relay(self, link: Link) -> Any:
        """Returns one HTTP response that stands for all those of a reply whose recall calls the session answers."""
        is_async = link.port.is_async

        async def call(request: Request) -> Source:
            raw = await self._call(link, {**self._headers, _RAW: "stream"}, request)
            http = raw.http_response
            return Source(http, *((http.aiter_text(), http.aclose) if is_async else (http.iter_text(), http.close)))

        relay = await link.relay(self._format, self._body(), call, self._complete)
        content: Any
        if not self._streams:
            content = (await relay.read_all()).encode()
        elif is_async:
            content = (piece.encode() async for piece in pieces_async(relay))
        else:
            content = (piece.encode() for piece in pieces(relay))
        last = relay.source.response
        headers = [(name, value) for name, value in last.headers.multi_items() if name not in _BODY_HEADERS]
        response = type(last)(last.status_code, headers=headers, content=content, request=last.request)
        # The SDK goes by this header to decide what it returns.
        response.request.headers[_RAW] = self._headers.get(_RAW, "")
        if self._streams:
            response.stream.aclose, response.stream.close = relay.close, lambda: run_now(relay.close())
        return response

    def _body(self) -> Request:
        given = {**self._options.json_data, **(self._options.extra_json or {})}
        return {name: _listed(value) for name, value in given.items() if type(value).__name__ not in _ABSENT}

    def _lacks_usage(self, body: Request) -> bool:
        """A Chat stream reports usage only on request. In a raw response, the extra chunk could not be hidden."""
        is_raw = any(name.lower() == _RAW.lower() for name in self._headers)
        is_decided = "include_usage" in (body.get("stream_options") or {})
        return self._format == "openai-chat" and self._streams and not is_raw and not is_decided

    async def _follow(self, exchange: Exchange, result: Any, *, is_async: bool, hide_usage: bool) -> None:
        # A raw response keeps the stream that it has parsed, and gives the caller the same one.
        stream = await settled(result.parse()) if hasattr(result, "http_response") else result
        follow: Any = exchange.follow_async if is_async else exchange.follow
        stream._iterator = follow(stream._iterator, hide_usage=hide_usage)

    async def _call(self, link: Link, headers: dict[str, Any], request: Request) -> Any:
        async def send(may_ask_for_usage: bool) -> Any:
            sent = {name: value for name, value in request.items() if may_ask_for_usage or name != "stream_options"}
            return await settled(self._forward(self._options_for(sent, headers)))

        # Some compatible servers refuse every field that they do not know.
        if request.get("stream_options") and not self._body().get("stream_options"):
            return await link.port.additions.offer("stream_usage", request.get("model"), send)
        return await send(True)

    def _complete(self, request: Request, job: Job) -> Any:
        """Sends a job to the caller's endpoint with the caller's headers, and asks for a plain JSON response."""
        headers = {name: value for name, value in self._headers.items() if not name.lower().startswith("x-stainless")}
        options = self._options_for(request, headers)
        plain = type(options).construct(
            method="post",
            url=options.url,
            params=options.params,
            headers=options.headers,
            json_data=options.json_data,
            timeout=job["timeout_ms"] / 1000,
            **({"security": options.security} if hasattr(options, "security") else {}),
        )
        return self._forward(plain, object, {})

    def _options_for(self, request: Request, headers: dict[str, Any]) -> Any:
        options = copy.copy(self._options)
        options.json_data, options.extra_json, options.headers = dict(request), None, dict(headers)
        if betas := options.json_data.pop("betas", None):
            options.headers = {name: value for name, value in headers.items() if name.lower() != _BETAS}
            given = {name.lower(): value for name, value in {**self._client_headers, **headers}.items()}.get(_BETAS)
            own = given.replace(" ", "").split(",") if isinstance(given, str) else []
            options.headers[_BETAS] = ",".join(dict.fromkeys([*own, *betas]))
        return options


def _listed(value: Any) -> Any:
    """Turns an iterator, which the SDKs accept, into a list, because a request may be sent twice."""
    return list(value) if isinstance(value, Iterator | tuple) else value
