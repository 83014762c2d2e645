"""Finds what is new in a request, by comparing it with a structural copy of the last one.

The copy shares its strings with the original, so `==` runs in C and mostly compares pointers. Unlike a check of
identity, it also catches a message that was edited in place.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress, count
from operator import is_not, ne
from typing import Any

from ._json import dumps, plain, too_deep


class Mirror:
    """The head and the messages that the core was last given."""

    def __init__(self) -> None:
        self._head: Any = None
        self._originals: list[Any] = []
        self._copies: list[Any] = []

    def update(self, head: dict[str, Any], messages: list[Any], field: str) -> tuple[int, str, str]:
        """Takes the next request in. Returns how many messages stay, the head as JSON or `null`, and the rest."""
        try:
            kept = self._shared_prefix(messages)
            head_json = "null"
            if self._head != head or not _same_order(self._head, head):
                head_json = dumps(head, "invalid_request", "")
                self._head = _freeze(head)
            rest = lines(messages, field, kept)
            self._copies[kept:] = map(_freeze, messages[kept:])
        except RecursionError:
            raise too_deep(field) from None
        self._originals = messages
        return kept, head_json, rest

    def _shared_prefix(self, messages: list[Any]) -> int:
        copies = self._copies
        kept = next(compress(count(), map(ne, copies, messages)), min(len(copies), len(messages)))
        # `==` ignores the order of keys, but a provider's cache does not, and a database may have changed it.
        rebuilt = compress(range(kept), map(is_not, self._originals, messages))
        return next((index for index in rebuilt if not _same_order(copies[index], messages[index])), kept)


def lines(messages: Sequence[Any], field: str, start: int = 0) -> str:
    """The messages from `start` on, one a line."""
    return "\n".join([dumps(messages[at], "invalid_message", f"{field}[{at}]") for at in range(start, len(messages))])


class _Foreign:
    """The copy of an SDK object or another foreign value. It equals any of that type with the same content."""

    __slots__ = ("content", "kind")

    def __init__(self, value: Any) -> None:
        self.kind = type(value)
        self.content = _freeze(_content(value))

    def __eq__(self, other: object) -> bool:
        return type(other) is self.kind and self.content == _content(other)


def _content(value: Any) -> Any:
    if hasattr(value, "__pydantic_extra__"):  # far cheaper than dumping the model
        return [vars(value), value.__pydantic_extra__]
    try:
        return plain(value)
    except TypeError:  # in a field that its model does not dump
        return id(value)


def _freeze(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: item if type(item) is str else _freeze(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_freeze(item) for item in value]
    if value is None or isinstance(value, str | int | float | bytes):
        return value
    return tuple(map(_freeze, value)) if isinstance(value, tuple) else _Foreign(value)


def _same_order(frozen: Any, value: Any) -> bool:
    """Whether a value that equals its frozen copy also has its keys in the same order."""
    kind = type(frozen)
    if kind is dict:
        if list(frozen) != list(value):
            return False
        for key, item in frozen.items():
            if type(item) is not str and not _same_order(item, value[key]):
                return False
    elif kind is list or kind is tuple:
        return all(map(_same_order, frozen, value))
    return True
