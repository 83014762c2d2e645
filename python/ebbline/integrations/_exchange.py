"""One model call through a session, from the request to the end of its response or stream.

Like the driver, it is written once, as coroutines, which blocking callers take to their end with `run_now`.
"""

from __future__ import annotations

import inspect
import json
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .. import _wire
from .._driver import Driver
from .._host import Complete, Request
from .._json import dumps
from .._runtime import run_now
from ..types import Format, Job
from ._conversations import Conversations
from ._recall import definition, recall_calls

# With one of these a request holds only the new turn, which says nothing about whose conversation it is.
_SERVER_HELD = ("previous_response_id", "conversation", "thread")

Read = Callable[[Any], Any]


def _as_is(event: Any) -> Any:
    return event


async def settled(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


async def send(
    conversations: Conversations,
    format: Format,
    body: Request,
    call: Callable[[Request], Any],
    complete: Complete,
) -> tuple[Exchange, Any]:
    """Sends a request, with recovery from overflow. Returns what `call` returned, which is not observed yet."""
    history = None if any(map(body.get, _SERVER_HELD)) else body.get(_wire.layout(format)["history"])
    driver = await conversations.driver_for(format, history if isinstance(history, list) else filter(None, [history]))

    async def completed(request: Request, job: Job) -> Any:
        return await settled(complete(request, job))

    async def attempt(request: Request) -> Any:
        return await settled(call(request))

    driver.adopt(format, completed if conversations.is_async else lambda request, job: run_now(completed(request, job)))
    request, result = await driver.deliver(body, attempt)
    return Exchange(conversations, driver, request), result


@dataclass
class Exchange:
    """A request that the provider has accepted.

    A stream is observed just before its last event is handed on, since many readers stop there. One that is
    abandoned earlier holds nothing, and costs only its count of tokens.
    """

    conversations: Conversations
    driver: Driver
    request: Request
    _calls: list[str | None] = field(default_factory=list)
    _message: dict[str, Any] = field(default_factory=dict)

    async def observe(self, response: Any) -> None:
        await self.driver.observe_if_counted(self._read(response), self.request)

    def tap(self, events: Iterator[Any], read: Read = _as_is, hide_usage: bool = False) -> Iterator[Any]:
        try:
            for event in events:
                if run_now(self._passes(read(event), hide_usage)):
                    yield event
        except Exception as error:
            run_now(self._learn_from(error))
            raise

    async def tap_async(
        self, events: AsyncIterator[Any], read: Read = _as_is, hide_usage: bool = False
    ) -> AsyncIterator[Any]:
        try:
            async for event in events:
                if await self._passes(read(event), hide_usage):
                    yield event
        except Exception as error:
            await self._learn_from(error)
            raise

    async def _passes(self, event: Any, hide_usage: bool) -> bool:
        fields = self._read(event)
        if fields.get("type") in ("error", "response.failed"):
            await self._learn_from(Exception(dumps(fields.get("response", fields).get("error", fields))))
        elif response := self._finished(fields):
            await self.driver.observe_if_counted(response, self.request)
        return not (hide_usage and fields.get("usage") and not fields.get("choices"))

    def _finished(self, event: dict[str, Any]) -> dict[str, Any] | None:
        """What to observe, if this event completes the stream's usage."""
        match event:
            case {"type": "message_start", "message": dict(message)}:
                self._message = message
            case {"type": "message_delta", "usage": dict(usage)}:
                counted = {name: count for name, count in usage.items() if count is not None}
                usage = {**self._message.get("usage", {}), **counted}
                return {**self._message, **event, **event.get("delta", {}), "type": "message", "usage": usage}
            case {"type": "response.completed" | "response.incomplete", "response": dict(response)}:
                return response
            case {"usage": dict(), "choices": [] | None | [{"finish_reason": str()}, *_]}:
                return event
            case {"usageMetadata": dict(), "candidates": [{"finishReason": str()}, *_]}:
                return event
        return None

    async def _learn_from(self, error: Exception) -> None:
        """A stream that has begun cannot be sent again, but after an overflow in it the next request will fit."""
        await self.driver.rejected(error, 0)

    def _read(self, response: Any) -> Any:
        text = dumps(response, "invalid_usage", "response", lenient=True)
        fields, name = json.loads(text), definition().name
        if name in text and (calls := list(recall_calls(fields, name))):
            self._calls += calls
            self.conversations.note_calls(self.driver, self._calls)
        return fields
