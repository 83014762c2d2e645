"""Finds what is new in a request, by comparing it with snapshots of the last one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ._json import dumps, plain, too_deep
from ._native import Snapshots


class Mirror:
    """The head and the messages that the core was last given."""

    def __init__(self) -> None:
        self._head = Snapshots(_content)
        self._messages = Snapshots(_content)

    def update(self, head: dict[str, Any], messages: list[Any], field: str) -> tuple[int, str, list[str]]:
        """Takes the next request in. Returns how many messages stay, the head as JSON or `null`, and the rest."""
        try:
            head_json = "null"
            if not self._head.keep_matching([head]):
                head_json = dumps(head, "invalid_request", "")
                self._head.extend([head])
            kept = self._messages.keep_matching(messages)
            rest = lines(messages, field, kept)
            self._messages.extend(messages[kept:])
        except RecursionError:
            raise too_deep(field) from None
        return kept, head_json, rest


def lines(messages: Sequence[Any], field: str, start: int = 0) -> list[str]:
    """The JSON of each message from `start` on."""
    return [dumps(messages[at], "invalid_message", f"{field}[{at}]") for at in range(start, len(messages))]


def _content(value: Any) -> Any:
    """What is compared of an SDK object or another foreign value."""
    if hasattr(value, "__pydantic_extra__"):  # far cheaper than dumping the model
        return [vars(value), value.__pydantic_extra__]
    try:
        return plain(value)
    except TypeError:  # in a field that its model does not dump
        return id(value)
