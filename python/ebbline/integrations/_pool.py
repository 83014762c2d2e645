"""Sessions for a server, which holds many conversations."""

from __future__ import annotations

import inspect
import uuid
import weakref
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from .._base import BaseSession
from .._errors import EbblineError
from ._conversations import Conversations
from ._recent import Recent

S = TypeVar("S", bound=BaseSession)


class SessionPool(Generic[S]):
    """Opens sessions by id, and keeps the `max_sessions` that were used last in memory.

    `open(id)` makes a session. Given a store, an evicted session resumes from it when it is next asked for.
    """

    def __init__(self, open: Callable[[str], S], *, max_sessions: int = 256) -> None:
        if not callable(open):
            raise EbblineError("invalid_option", "open", "it is not a function", "Give one from an id to a session")
        if not isinstance(max_sessions, int) or max_sessions < 1:
            raise EbblineError("invalid_option", "max_sessions", f"{max_sessions!r} is not a count", "Give 1 or more")
        self._open = open
        self._sessions: Recent[S] = Recent(max_sessions)
        self._unnamed_id = uuid.uuid4().hex

    def get(self, id: str) -> S:
        """The session with this id. One that was closed or deleted is opened anew."""
        return self._sessions.get(id, self._opened, _is_usable)

    def _opened(self, id: str) -> S:
        session = self._open(id)
        if not isinstance(session, BaseSession) or session.id != id:
            message = f"for {id!r} it returned {session!r}"
            raise EbblineError("callback_failed", "open", message, "Return Session(id=id) or AsyncSession(id=id)")
        release = getattr(session._driver._host.store, "release", None)
        if release and not inspect.iscoroutinefunction(release):
            weakref.finalize(session._driver, release, id)
        return session


def _is_usable(session: BaseSession) -> bool:
    channel = session._driver.channel
    return not (channel.closed or channel.is_deleted)


Sessions = BaseSession | SessionPool[Any]


def check_sessions(sessions: Sessions) -> Sessions:
    if not isinstance(sessions, BaseSession | SessionPool):
        message = f"it is of type {type(sessions).__name__}"
        raise EbblineError("invalid_option", "sessions", message, "Give a session or a SessionPool")
    return sessions


def conversations_in(sessions: Sessions, id: object) -> Conversations:
    """Where a framework's thread or run goes. Those that have no id share a session, which keeps them apart."""
    if isinstance(sessions, SessionPool):
        return Conversations.of(sessions.get(sessions._unnamed_id if id is None else str(id)))
    return Conversations.of(sessions)
