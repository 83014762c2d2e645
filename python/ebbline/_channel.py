"""Runs commands on one engine, one at a time: start, perform each effect, resume, report the events."""

from __future__ import annotations

import json
import sys
import traceback
import warnings
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from itertools import takewhile
from typing import Any

from . import _wire
from ._errors import EbblineError, callback_failed
from ._host import Host, failed_outcome
from ._json import dumps
from ._protocol import Step
from .types import Event

# The stretches of work that this thread or task is inside. A task that a callback starts inherits them, and may
# outlive them, so each channel also knows which of its own are still open.
_inside: ContextVar[tuple[object, ...]] = ContextVar("ebbline_inside", default=())


class Channel:
    def __init__(self, host: Host, options: dict[str, Any]) -> None:
        self.host = host
        self.notes = ""
        self.closed = False
        self.is_deleted = False
        self.has_run = False
        self._engine = _wire.engine(options)
        self._configuration: str | None = None
        self._events: list[Event] = []
        self._open: set[object] = set()

    def check_usable(self) -> None:
        if self.closed:
            raise EbblineError(
                "invalid_state", "session", "it is closed", "Open a new session on the same store and id"
            )
        if not self._open.isdisjoint(_inside.get()):
            raise EbblineError(
                "invalid_state",
                "session",
                "a callback called back into its own session",
                "Make the call after it returns",
            )

    @contextmanager
    def calling_back(self) -> Iterator[None]:
        """Within this, a call on the session is refused: it could only wait for itself."""
        mark = object()
        self._open.add(mark)
        token = _inside.set((*_inside.get(), mark))
        try:
            yield
        finally:
            self._open.discard(mark)
            _inside.reset(token)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Takes the session's turn, and reports the turn's events at its end."""
        self.check_usable()
        await self.host.runtime.acquire()
        try:
            self.check_usable()
            with self.calling_back():
                try:
                    yield
                except EbblineError:
                    with suppress(EbblineError):  # the first error is the one that matters
                        await self._report()
                    raise
                await self._report()
        finally:
            self.host.runtime.release()

    async def ask(self, name: str, **arguments: Any) -> Any:
        """Runs a command in a turn of its own, and returns its reply."""
        async with self.turn():
            return (await self.run(dumps({name: arguments}, place="")))[0]

    async def run(
        self, command: str, lines: Sequence[str] = (), messages: Callable[[], list[str]] = list
    ) -> tuple[Any, bytes]:
        """Runs a command, within a turn. Returns its reply and that reply's payload."""
        if configuration := self._configuration:
            self._configuration = None
            await self.run(configuration)
        self.has_run = True
        cause = None
        step, payload = self._take(self._engine.start([command, *lines]))
        try:
            while effect := step.get("effect"):
                try:
                    answer = self._engine.resume(await self.host.perform(effect, payload, messages))
                except Exception as failure:
                    cause = failure
                    answer = self._engine.resume([failed_outcome(failure)])
                step, payload = self._take(answer)
            if error := step.get("error"):
                self.is_deleted |= (error["code"], error["place"]) == ("conflict", "session")
                if isinstance(cause, EbblineError) and cause.code == error["code"]:
                    raise cause  # a store's own error says it best
                raise EbblineError(**error) from cause
        finally:
            del cause  # its traceback holds this frame, and through that the session
        return step["reply"], payload

    def configure(self, **arguments: Any) -> None:
        """Takes effect ahead of the next command, since starting one now would abandon any that is under way."""
        self._configuration = dumps({"configure": arguments})

    def plan(self) -> str:
        """The JSON of the last request's plan."""
        return self._engine.plan()

    def _take(self, frame: tuple[str, bytes]) -> tuple[Step, bytes]:
        step: Step = json.loads(frame[0])
        self._events += step.get("events", ())
        if (notes := step.get("notes")) is not None:
            self.notes = notes
        return step, frame[1]

    async def _report(self) -> None:
        on_event = self.host.callbacks.on_event
        while self._events:
            event = self._events.pop(0)
            if event["type"] == "warning":
                warnings.warn(event["message"], RuntimeWarning, stacklevel=_stacklevel_of_caller())
            if on_event:
                try:
                    await self.host.runtime.call(on_event, event)
                except Exception as error:
                    raise callback_failed("on_event", error) from error


def _stacklevel_of_caller() -> int:
    """Points a warning at the first line outside this package."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe(1)))
    return 1 + len(list(takewhile(lambda name: name.startswith(("ebbline", "contextlib")), modules)))
