"""Finds what is new in a request, by comparing it with snapshots of the last one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._native import Snapshots
from .._protocol import Layout
from .._wire import dumps, is_json, plain, too_deep
from ..types import Format


class Parts(NamedTuple):
    """A request, split in the way that the core takes it."""

    field: str
    """The name of the field that holds the history."""
    history: list[Any] | None
    """The messages, or None if that field is not a list."""
    head: dict[str, Any]
    """The other fields that the format is known to have."""
    unknown: dict[str, Any]
    """The rest. The core is given those that JSON can express, which leaves out a client's own options."""


class Change(NamedTuple):
    """How a request differs from the last one."""

    kept: int
    """How many leading messages are the same."""
    head: dict[str, Any] | None
    """The head, or None if it is the same."""
    added: list[str]
    """The JSON of each message after the kept ones."""


def split(request: Mapping[str, Any], layout: Layout) -> Parts:
    field = layout["history"]
    head = {name: request[name] for name in layout["head"] if name in request and name != field}
    unknown = {name: value for name, value in request.items() if name != field and name not in head}
    if isinstance(request.get(field), list | tuple):
        return Parts(field, list(request[field]), head, unknown)
    if field in request:
        head[field] = request[field]
    return Parts(field, None, head, unknown)


class Mirror:
    """Holds snapshots of the head and the messages that the core was last given, in one format."""

    def __init__(self, format: Format | None = None) -> None:
        self.format = format
        self._head = Snapshots(_content)
        self._unknown_in_head: set[str] = set()
        self._messages = Snapshots(_content)

    def update(self, parts: Parts) -> Change:
        """Takes the next request in, and returns what has changed."""
        messages = parts.history or []
        try:
            head = self._changed_head(parts)
            kept = self._messages.keep_matching(messages)
            added = message_lines(messages, parts.field, kept)
            self._messages.extend(messages[kept:])
        except RecursionError:
            raise too_deep(parts.field) from None
        return Change(kept, head, added)

    def _changed_head(self, parts: Parts) -> dict[str, Any] | None:
        def head_of(trusted: set[str]) -> dict[str, Any]:
            unknown = {name: value for name, value in parts.unknown.items() if name in trusted or is_json(value)}
            return {**parts.head, **unknown}

        # A field that still matches its snapshot is known to be JSON, so it need not be serialised again.
        if self._head.keep_matching([head_of(self._unknown_in_head)]):
            return None
        head = head_of(set())
        dumps(head, "invalid_request", "")  # An error from here names the field as the caller knows it.
        self._head.extend([head])
        self._unknown_in_head = head.keys() & parts.unknown.keys()
        return head


def message_lines(messages: Sequence[Any], field: str, start: int = 0) -> list[str]:
    """Returns the JSON of each message from `start` on."""
    return [dumps(messages[at], "invalid_message", f"{field}[{at}]") for at in range(start, len(messages))]


def _content(value: Any) -> Any:
    """Returns the data by which an SDK object or another foreign value is compared."""
    if hasattr(value, "__pydantic_extra__"):  # Reading the fields is far cheaper than dumping the model.
        return [vars(value), value.__pydantic_extra__]
    try:
        return plain(value)
    except TypeError:  # The value is in a field that its model does not dump, so only its identity can matter.
        return id(value)
