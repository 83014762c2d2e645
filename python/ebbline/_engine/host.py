"""Performs the core's effects with the user's store and callbacks."""

from __future__ import annotations

import inspect
import random
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from .._errors import EbblineError
from .._protocol import Effect
from .._wire import command, dumps
from .._workers import DeadlinePassed
from ..types import Abilities, CacheEdit, Event, Job
from .runtime import Runtime
from .store import AsyncStore, Blocks, Store

Request = dict[str, Any]
Complete = Callable[[Request, Job], Any]

_DONE, _LINES, _MISSING, _TEXT = map(command, ("done", "lines", "missing", "text"))
_JITTER = random.SystemRandom()  # Workers that were forked, or seeded alike, must still wait for different times.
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


class CommandInputs(NamedTuple):
    """What a `prepare` command brings for its own effects."""

    messages: Callable[[], list[str]]
    """Returns the JSON of every message of the request."""
    complete: Complete | None
    """An integration's way of calling the model."""


NO_INPUTS = CommandInputs(list, None)


class Host:
    def __init__(
        self,
        id: str,
        runtime: Runtime,
        store: Store | AsyncStore,
        store_blocks: Blocks,
        callbacks: Callbacks,
        agent_reads_pages: bool,
    ) -> None:
        for method in _STORE_METHODS:
            if not callable(getattr(store, method, None)):
                remedy = "Give a MemoryStore, a FileStore, a PostgresStore or a store of your own"
                raise EbblineError("invalid_option", "store", f"it has no {method} method", remedy)
        if not isinstance(agent_reads_pages, bool):
            raise EbblineError("invalid_option", "agent_reads_pages", "it is not a bool", "Give True or False")
        if agent_reads_pages and not hasattr(store, "page_dir"):
            remedy = "Give a FileStore, or a store with a page_dir method"
            raise EbblineError("invalid_option", "agent_reads_pages", "the store keeps no files", remedy)
        self.id = id
        self.runtime = runtime
        self.callbacks = callbacks
        self._store = store
        self._store_blocks = store_blocks
        self._agent_reads_pages = agent_reads_pages
        self._logs_in_use = {id}
        self._lent_completes: dict[str, Complete] = {}

    def for_related(self, id: str) -> Host:
        """Returns the host of a fork or a subagent, which calls the model as this session's main conversation does."""
        host = Host(id, type(self.runtime)(), self._store, self._store_blocks, self.callbacks, self._agent_reads_pages)
        if complete := self._lent_completes.get(self.id):
            host.lend_complete(id, complete)
        return host

    def abilities(self) -> Abilities:
        return {
            "complete": self.callbacks.complete is not None or self.id in self._lent_completes,
            "restore": self.callbacks.restore is not None,
            "redact": self.callbacks.redact is not None,
            "tool_policy": self.callbacks.tools is not None,
            "cache_edits": self.callbacks.cache_edit_encoder is not None,
            "page_dir": self._page_dir(self.id),
        }

    def lend_complete(self, conversation: str, complete: Complete) -> None:
        """Keeps an integration's way of calling the model for a conversation's later jobs."""
        self._lent_completes[conversation] = complete

    async def perform(self, effect: Effect, payload: bytes, inputs: CommandInputs) -> list[str]:
        """Performs an effect, and returns the lines of the outcome's frame."""
        match effect["kind"]:
            case "read":
                self._logs_in_use.add(effect["id"])
                return [_LINES, *await self._use_store("read", effect["id"], effect["after"])]
            case "append":
                self._logs_in_use.add(effect["id"])
                records = [record.decode() for record in payload.split(b"\n")]
                await self._use_store("append", effect["id"], effect["expected_seq"], records)
            case "put":
                await self._use_store("put", effect["id"], effect["key"], payload.decode())
            case "get":
                return _text_outcome(await self._use_store("get", effect["id"], effect["key"]))
            case "delete":
                await self._use_store("delete", effect["id"])
            case "list":
                return [dumps({"texts": [*await self._use_store("list")]})]
            case "page_dir":
                return _text_outcome(self._page_dir(effect["id"]))
            case "release":
                await self._release(effect["id"])
            case "wait":
                await self.runtime.sleep(_JITTER.uniform(0, effect["ms"] / 1000))
            case "messages":
                return [_LINES, *inputs.messages()]
            case "complete":
                return [await self.complete(effect["job"], effect["conversation"], inputs.complete)]
            case "restore":
                return _text_outcome(await self._ask(self.callbacks.restore, effect["path"]))
            case "redact":
                return [dumps({"texts": [await self._ask(self.callbacks.redact, text) for text in effect["texts"]]})]
            case "tool_policy":
                policies = [await self._ask(self.callbacks.tools, tool) for tool in effect["tools"]]
                return [dumps({"policies": policies})]
        return [_DONE]

    async def complete(self, job: Job, conversation: str, of_request: Complete | None = None) -> str:
        """Calls the model, and returns the JSON of `{"response": ...}`. The user's own `complete` comes first."""
        complete = self.callbacks.complete or of_request or self._lent_completes.get(conversation)
        if complete is None:
            remedy = "Give the session a complete function"
            raise EbblineError("summary_failed", "complete", "this conversation has no way to call the model", remedy)
        response = await self.runtime.call_within(job["timeout_ms"] / 1000, complete, job["request"], job)
        return dumps({"response": response}, "callback_failed", "complete", lenient=True)

    async def release_all(self) -> None:
        for id in sorted(self._logs_in_use):
            await self._release(id)

    def blocking_release(self) -> Callable[[], None]:
        """Returns a function that releases the logs then in use. It holds no reference to this host."""
        release, logs = getattr(self._store, "release", None), self._logs_in_use

        def release_logs() -> None:
            while logs and release and not inspect.iscoroutinefunction(release):
                release(logs.pop())

        return release_logs

    async def _release(self, id: str) -> None:
        self._lent_completes.pop(id, None)
        self._logs_in_use.discard(id)
        if hasattr(self._store, "release"):
            await self._use_store("release", id)

    def _page_dir(self, id: str) -> str | None:
        page_dir = getattr(self._store, "page_dir", None)
        return page_dir(id) if page_dir and self._agent_reads_pages else None

    async def _use_store(self, method: str, *arguments: Any) -> Any:
        return await self.runtime.call_store(self._store_blocks, getattr(self._store, method), *arguments)

    async def _ask(self, callback: Callable[[str], Any] | None, text: str) -> Any:
        assert callback is not None, "the core asks only for what the host's abilities list"
        return await self.runtime.call(callback, text)


def error_name(error: BaseException) -> str:
    return "timeout" if isinstance(error, DeadlinePassed) else type(error).__name__


def failed_outcome(error: Exception) -> str:
    code, message = None, str(error)
    if isinstance(error, EbblineError):
        code, message = error.code, f"{error.place}: {error.message}"
    return command("failed", code=code, name=error_name(error), message=_well_formed(message))


def _text_outcome(text: object) -> list[str]:
    if text is None:
        return [_MISSING]
    if not isinstance(text, str):
        raise TypeError(f"it returned {type(text).__name__}, not str or None")
    return [_TEXT, _well_formed(text)]


def _well_formed(text: str) -> str:
    """Replaces lone surrogates, as JavaScript does at its boundary."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
