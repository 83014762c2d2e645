"""Keeps apart the conversations that pass through one session's client or middleware.

The first one is the session's own. One that opens differently (a title request, a subagent, another user) gets a
sibling session with the same options, so that neither rewinds the other or can recall its content.
"""

from __future__ import annotations

import hashlib
import json
import threading
from collections import OrderedDict
from collections.abc import Awaitable, Iterable, Iterator
from contextvars import ContextVar
from itertools import islice
from typing import Any, TypeVar

from .._base import BaseSession
from .._driver import Driver
from .._errors import EbblineError
from .._json import dumps
from .._runtime import Tasks
from .._stores import MemoryStore
from ..types import Format
from ._recent import Recent

MAX_SIBLINGS = 64
MAX_REMEMBERED_CALLS = 4096
# Many conversations start with the same greeting, but few have the same answer and the same sequel.
OPENING_MESSAGES = 3
# Fields that differ between two spellings of one message.
_SPELLING = {"role", "type", "status", "cache_control", "prompt_cache_breakpoint"}
_SIBLING_TASK = "Another conversation of the same client."

T = TypeVar("T")
Opening = list[list[str]]
Address = tuple[str, Format]

# The latest recall calls that this thread or task was given. Some providers' calls have no id, or always the same.
_latest: ContextVar[tuple[str, Address, list[str | None]] | None] = ContextVar("ebbline_latest_calls", default=None)
_creating = threading.Lock()


class Conversations:
    def __init__(self, home: Driver) -> None:
        self.home = home
        self.is_async = isinstance(home._host.runtime, Tasks)
        self._opening: Opening | None = None
        self.siblings: Recent[Driver] = Recent(MAX_SIBLINGS)
        self._callers: OrderedDict[str | None, set[Address]] = OrderedDict()
        self._lock = threading.Lock()

    @classmethod
    def of(cls, session: BaseSession) -> Conversations:
        with _creating:
            session._driver.conversations = session._driver.conversations or cls(session._driver)
        return session._driver.conversations

    def require(self, *, is_async: bool, what: str) -> None:
        if is_async != self.is_async:
            message = f"{what} is {'async' if is_async else 'blocking'}, and the session is not"
            remedy = "Use an AsyncSession" if is_async else "Use a Session"
            raise EbblineError("invalid_option", "session", message, remedy)

    async def driver_for(self, format: Format, messages: Iterable[Any]) -> Driver:
        home = self.home
        home.channel.check_usable()
        if home.mode == "off":
            return home if home.format in (None, format) else self._at((f"{home.id}~{format}", format))
        if not home.channel.has_run:
            await self._tolerantly(home.read_log())
        opening = _opening(messages)
        if home.format in (None, format) and (not opening or await self._is_home(opening)):
            return home
        digest = hashlib.sha256(dumps([format, opening]).encode()).hexdigest()
        sibling = self._at((f"{home.id}~{digest[:16]}", format))
        # As a subagent's, its log is deleted with the session's. It may be there from an earlier run.
        is_stored = home.mode == "on" and sibling._host.store is home._host.store
        if is_stored and not sibling.channel.has_run and await self._tolerantly(sibling.history()) == []:
            await self._tolerantly(home.channel.ask("spawn", id=sibling.id, task=_SIBLING_TASK))
        await self._tolerantly(self._share_pins(sibling))
        return sibling

    async def _share_pins(self, sibling: Driver) -> None:
        """A conversation whose opening the user has edited goes on in a sibling, and its rules must hold there."""
        wanted, held = [(await driver.channel.ask("status"))["pins"] for driver in (self.home, sibling)]
        for text in held + wanted:
            if (text in held) != (text in wanted):
                await sibling.channel.ask("pin" if text in wanted else "unpin", text=text)

    def note_calls(self, driver: Driver, ids: list[str | None]) -> None:
        """Remembers whose model called the recall tool, since the tool's caller cannot say."""
        assert driver.format is not None, "it has sent a request"
        address, ids = (driver.id, driver.format), [*ids, None]
        _latest.set((self.home.id, address, ids))
        with self._lock:
            for id in ids:
                # Two owners are enough to make an id useless.
                self._callers[id] = {address, *islice(self._callers.get(id, set()) - {address}, 1)}
                self._callers.move_to_end(id)
            while len(self._callers) > MAX_REMEMBERED_CALLS:
                self._callers.popitem(last=False)

    def owner_of(self, call: Any) -> Driver:
        """The session whose content a call of the recall tool asks for."""
        return self.owner_of_id(call_id(json.loads(dumps(call, place="call"))))

    def owner_of_id(self, id: str | None) -> Driver:
        latest = _latest.get()
        owners = {latest[1]} if latest and latest[0] == self.home.id and id in latest[2] else self._callers.get(id, ())
        if len(owners) > 1:
            message = "two conversations have called the recall tool with this id"
            raise EbblineError("invalid_state", "call", message, "Give each conversation a session of its own")
        return next((self._at(address) for address in owners if address[0] != self.home.id), self.home)

    async def _is_home(self, opening: Opening) -> bool:
        if self._opening is None:
            stored = _opening(await self._tolerantly(self.home.history()) or [])
            if stored and await self._as_stored(opening[: len(stored)], stored) != stored:
                return False
        with self._lock:
            if self._opening and opening[: len(self._opening)] != self._opening:
                return False
            self._opening = opening
            return True

    async def _as_stored(self, opening: Opening, stored: Opening) -> Opening:
        redact = self.home._host.callbacks.redact
        if redact is None:
            return opening
        call = self.home._host.runtime.call
        return [
            sorted([text if text in kept else await call(redact, text) for text in texts])
            for texts, kept in zip(opening, stored, strict=False)
        ]

    async def _tolerantly(self, work: Awaitable[T]) -> T | None:
        """A failure of the store is left to `prepare`, which meets it next and does what `on_error` says."""
        try:
            return await work
        except EbblineError as error:
            if error.code not in ("store_failed", "locked", "conflict"):
                raise
            return None

    def _at(self, address: Address) -> Driver:
        id, format = address
        store = self.home._host.store
        if isinstance(store, MemoryStore) or format != self.home.format:
            store = MemoryStore()  # its own, which goes when it is evicted
        return self.siblings.get(id, lambda id: self.home.sibling(id, format, store))


def call_id(call: Any) -> str | None:
    """A tool call's id, in any format."""
    if not isinstance(call, dict):
        return None
    found = call.get("call_id") or call.get("id")
    return str(found) if found else call_id(call.get("functionCall") or call.get("function_call"))


def _opening(messages: Iterable[Any]) -> Opening:
    """The texts of the first messages. System prompts are left out, since they often change."""
    fields = (json.loads(dumps(message, "invalid_message", "messages", lenient=True)) for message in messages)
    spoken = (message for message in fields if not _is_system(message))
    return [sorted(_texts(message)) for message in islice(spoken, OPENING_MESSAGES)]


def _is_system(message: Any) -> bool:
    return isinstance(message, dict) and message.get("role", message.get("type")) in ("system", "developer")


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key not in _SPELLING]
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, str) and value:
        yield value
