"""Performs the core's effects with the user's store and callbacks."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, cast

from ._errors import EbblineError
from ._json import dumps
from ._protocol import Effect
from ._runtime import DeadlinePassed, Runtime
from ._stores import AsyncStore, MemoryStore, Store
from .types import Abilities, CacheEdit, Event, Job

Request = dict[str, Any]
Complete = Callable[[Request, Job], Any]

_DONE = ('{"done":{}}',)
_LINES = '{"lines":{}}'
_STORE_METHODS = ("append", "read", "put", "get", "list", "delete")


@dataclass(frozen=True)
class Callbacks:
    complete: Complete | None
    tools: Callable[[str], Any] | None
    redact: Callable[[str], Any] | None
    restore: Callable[[str], Any] | None
    cache_edit_encoder: Callable[[Request, list[CacheEdit]], Any] | None
    on_event: Callable[[Event], Any] | None

    def __post_init__(self) -> None:
        for field in fields(self):
            callback = getattr(self, field.name)
            if callback is not None and not callable(callback):
                raise EbblineError("invalid_option", field.name, "it is not a function", "Give one, or leave it out")


@dataclass
class Host:
    runtime: Runtime
    store: Store | AsyncStore
    callbacks: Callbacks

    def __post_init__(self) -> None:
        for method in _STORE_METHODS:
            if not callable(getattr(self.store, method, None)):
                remedy = "Give a MemoryStore, a FileStore, a PostgresStore or a store of your own"
                raise EbblineError("invalid_option", "store", f"it has no {method} method", remedy)

    def abilities(self, id: str) -> Abilities:
        page_dir = getattr(self.store, "page_dir", None)
        return {
            "complete": self.callbacks.complete is not None,
            "restore": self.callbacks.restore is not None,
            "redact": self.callbacks.redact is not None,
            "tool_policy": self.callbacks.tools is not None,
            "cache_edits": self.callbacks.cache_edit_encoder is not None,
            "page_dir": page_dir(id) if page_dir else None,
        }

    async def perform(self, effect: Effect, payload: bytes, messages: Callable[[], list[str]]) -> Sequence[str]:
        """Returns the lines of the outcome's frame."""
        if effect["kind"] == "read":
            return [_LINES, *await self.use_store("read", effect["id"], effect["after"])]
        if effect["kind"] == "append":
            records = [record.decode() for record in payload.split(b"\n")]
            await self.use_store("append", effect["id"], effect["expected_seq"], records)
            return _DONE
        if effect["kind"] == "put":
            await self.use_store("put", effect["id"], effect["key"], payload.decode())
            return _DONE
        if effect["kind"] == "get":
            return _text_outcome(await self.use_store("get", effect["id"], effect["key"]))
        if effect["kind"] == "delete":
            await self.use_store("delete", effect["id"])
            return _DONE
        if effect["kind"] == "messages":
            return [_LINES, *messages()]
        if effect["kind"] == "complete":
            return [f'{{"response":{await self.complete(effect["job"])}}}']
        if effect["kind"] == "restore":
            return _text_outcome(await self._ask(self.callbacks.restore, effect["path"]))
        if effect["kind"] == "redact":
            return [dumps({"texts": [await self._ask(self.callbacks.redact, text) for text in effect["texts"]]})]
        return [dumps({"policies": {tool: await self._ask(self.callbacks.tools, tool) for tool in effect["tools"]}})]

    async def complete(self, job: Job) -> str:
        """The model's response as JSON."""
        complete = cast(Complete, self.callbacks.complete)
        response = await self.runtime.call_within(job["timeout_ms"] / 1000, complete, job["request"], job)
        return dumps(response, "callback_failed", "complete", lenient=True)

    async def use_store(self, method: str, *arguments: Any) -> Any:
        # The one store that is known never to block is spared the trip to a thread.
        call = self.runtime.call if type(self.store) is MemoryStore else self.runtime.call_store
        return await call(getattr(self.store, method), *arguments)

    async def _ask(self, callback: Callable[[str], Any] | None, text: str) -> Any:
        assert callback is not None, "the core asks only for what the host's abilities list"
        return await self.runtime.call(callback, text)


def error_name(error: BaseException) -> str:
    return "timeout" if isinstance(error, DeadlinePassed) else type(error).__name__


def failed_outcome(error: Exception) -> str:
    code, message = None, str(error)
    if isinstance(error, EbblineError):
        code, message = error.code, f"{error.place}: {error.message}"
    return json.dumps({"failed": {"code": code, "name": error_name(error), "message": _well_formed(message)}})


def _text_outcome(text: object) -> list[str]:
    if text is None:
        return ['{"missing":{}}']
    if not isinstance(text, str):
        raise TypeError(f"it returned {type(text).__name__}, not str or None")
    return ['{"text":{}}', _well_formed(text)]


def _well_formed(text: str) -> str:
    """Replaces lone surrogates, as JavaScript does at its boundary."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
