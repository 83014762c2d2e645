"""All that an integration may do with a session. Integrations reach the layers below through this module alone."""

from __future__ import annotations

import weakref
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from .._engine.driver import Recalled, Route
from .._engine.host import Complete, Request
from .._engine.refusals import Additions
from .._engine.relay import Relay, Source
from .._engine.runtime import Tasks, run_now, settled
from .._engine.tickets import UNKNOWN_REQUEST, CallTickets, recall_calls
from .._errors import EbblineError
from ..types import Format, Mode
from .base import BaseSession

__all__ = [
    "UNKNOWN_REQUEST",
    "CallTickets",
    "Complete",
    "Port",
    "Recalled",
    "Relay",
    "Request",
    "Source",
    "recall_calls",
    "run_now",
    "settled",
]


class Port:
    """An integration's access to one session, blocking or async. Blocking code runs its coroutines with `run_now`."""

    def __init__(self, session: BaseSession) -> None:
        self._session = session  # While the session is held, a pool does not open its id a second time.
        self._driver = session._driver

    @property
    def is_async(self) -> bool:
        return isinstance(self._driver.host.runtime, Tasks)

    @property
    def mode(self) -> Mode:
        return self._driver.mode

    @property
    def is_usable(self) -> bool:
        """Whether the session is neither closed nor known to be deleted."""
        return not (self._driver.channel.closed or self._driver.channel.is_deleted)

    @property
    def additions(self) -> Additions:
        return self._driver.additions

    def require(self, *, is_async: bool, what: str) -> None:
        """Refuses a blocking caller on an `AsyncSession`, and an async caller on a `Session`."""
        if is_async != self.is_async:
            message = f"{what} is {'async' if is_async else 'blocking'}, and the session is not"
            remedy = "Use an AsyncSession" if is_async else "Use a Session"
            raise EbblineError("invalid_option", "session", message, remedy)

    def adopt_format(self, format: Format) -> None:
        """Gives the session a format ahead of its first request, or checks that it already has this one."""
        self._driver.adopt_format(format)

    def release_when_dropped(self) -> None:
        """Has the store release the session's logs once nothing holds the session, even if it was never closed."""
        weakref.finalize(self._driver, self._driver.host.blocking_release())

    async def deliver(
        self, format: Format, body: Request, call: Callable[[Request], Awaitable[Any]], complete: Complete
    ) -> tuple[Any, str | None]:
        """Sends a request in the conversation that the core finds for it. Returns the response and the ticket."""
        return await self._driver.deliver(body, call, route=Route(format, complete))

    async def relay(
        self, format: Format, body: Request, call: Callable[[Request], Awaitable[Source]], complete: Complete
    ) -> Relay:
        """Begins a reply whose recall calls the session answers itself. It observes each response too."""
        relay = Relay(self._driver, Route(format, complete), call)
        await relay.begin(body)
        return relay

    async def observe(self, response: Any, ticket: str | None) -> None:
        """Records a whole response. A failure becomes a warning, so that the caller still gets the response."""
        await self._driver.observe_or_warn(response, ticket)

    async def rejected(self, error: BaseException | str, ticket: str | None) -> None:
        """Reports a refusal of a request that cannot be sent again, so that the next request will fit."""
        await self._driver.rejected(error, ticket, 0)

    def remember_calls(self, response: Any, ticket: str | None) -> None:
        """Ties the recall calls in an object that the caller will see to their request, for `run_tool`."""
        self._driver.call_tickets.remember(response, ticket)

    async def recall(
        self,
        arguments: Any,
        *,
        call_id: str | None = None,
        tickets: Sequence[str] = (),
        messages: Sequence[Any] | None = None,
    ) -> Recalled:
        """Answers the recall tool. The tickets, the run's messages or the call's id say which request asked."""
        return await self._driver.recall(arguments, call_id, tickets, messages)
