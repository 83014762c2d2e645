"""A reply whose recall calls the session answers itself. The core decides what the caller sees of each response."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from .. import _wire
from .._errors import EbblineError
from .driver import Driver, Route
from .host import Request
from .mirror import message_lines, split
from .runtime import settled
from .view import patched

_NO_ANSWERS = {"may_fit": False, "results": []}


@dataclass(frozen=True)
class Source:
    """A response that the provider has begun."""

    response: Any
    texts: Iterator[str] | AsyncIterator[str]
    """The pieces of its body."""
    close: Callable[[], object] = lambda: None

    async def read(self) -> str | None:
        return await anext(self.texts, None) if isinstance(self.texts, AsyncIterator) else next(self.texts, None)


class Relay:
    """Sends as many requests as one reply takes, and gives their bodies as that of a single response."""

    source: Source
    """The latest response."""

    def __init__(self, driver: Driver, route: Route, call: Callable[[Request], Awaitable[Source]]) -> None:
        self._channel, self._jobs, self._format = driver.channel, driver.jobs, route.format
        self._deliver = partial(driver.deliver, call=call, route=route)
        self._additions = driver.additions
        self._layout = _wire.layout(route.format)
        self._has_ended = False

    async def begin(self, body: Request) -> None:
        """Returns once the provider has accepted the first request."""
        model = body.get("model")
        opened = await self._open(body, refuses_tools=self._additions.is_refused("recall_tool", model))

        async def send(may_add_tool: bool) -> None:
            await self._send(opened if may_add_tool else await self._open(body, refuses_tools=True))

        await (self._additions.offer("recall_tool", model, send) if self._has_only_function else send(True))

    async def _open(self, body: Request, *, refuses_tools: bool) -> Request:
        parts = split(body, self._layout)
        head = {**parts.head, **{name: value for name, value in parts.unknown.items() if _wire.is_json(value)}}
        line = _wire.command("begin_relay", format=self._format, head=head, refuses_tools=refuses_tools)
        messages = message_lines(parts.history or [], parts.field)
        reply, _ = await self._channel.turn(lambda: self._channel.run(line, messages))
        self._state: dict[str, Any] = _wire.call("relay", {"new": reply["opening"]})["relay"]
        self._has_only_function: bool = reply["opening"]["has_only_function"]
        opened: Request = patched(body, reply["patches"])
        return opened

    async def read(self) -> str | None:
        """Returns the next piece of the caller's body, or None at its end."""
        while not self._has_ended:
            text = await self.source.read()
            if shown := await self._end_response() if text is None else self._splice(text):
                return shown
        return None

    async def read_all(self) -> str:
        pieces = []
        while piece := await self.read():
            pieces.append(piece)
        return "".join(pieces)

    async def close(self) -> None:
        self._has_ended = True
        await settled(self.source.close())

    async def _send(self, body: Request) -> None:
        self._body, self._received = body, list[str]()
        self.source, self._ticket = await self._deliver(body)

    def _splice(self, text: str) -> str:
        self._received.append(text)
        step = _wire.call("relay", {"pass": self._state["splicer"]}, text)
        self._state["splicer"] = step["splicer"]
        return str(step["text"])

    async def _end_response(self) -> str:
        self._has_ended = True
        step = _wire.call("relay", {"question": self._state}, "".join(self._received))
        line = _wire.command("settle", now=_wire.millis(None), questions=step["questions"], request=self._ticket or "")
        try:
            answers = (await self._jobs.start_from(lambda: line))["answers"]
        except EbblineError:
            if not self._channel.closed:
                raise
            answers = _NO_ANSWERS  # The reply has been paid for, so it is handed on although the session is gone.
        step = _wire.call("relay", {"conclude": {"relay": step["relay"], "answers": answers}})
        self._state, conclusion = step["relay"], step["conclusion"]
        if conclusion["disguise"] and not self._channel.closed:
            await self._channel.ask("hide", disguise=conclusion["disguise"])
        if (sequel := conclusion["sequel"]) is not None:
            field = self._layout["history"]
            await self._send({**self._body, field: [*self._body[field], *sequel]} if sequel else self._body)
            self._has_ended = False
        return str(conclusion["text"])
