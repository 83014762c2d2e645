"""Builds the request to send out of the caller's own objects and the core's patches, changing only copies."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ._json import copy, plain
from ._protocol import MessageSegment, Outgoing, Patch, PatchedSegment


class Prepared(dict[str, Any]):
    """A request that remembers its number, by which `observe` knows it. Pickled or copied, it is a plain dict."""

    __slots__ = ("number",)
    number: int

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class View:
    """What stands at each position of the outgoing messages: an index into the caller's, or a segment."""

    def __init__(self) -> None:
        self._entries: list[int | PatchedSegment | MessageSegment] = []

    def render(self, request: Mapping[str, Any], field: str, history: list[Any] | None, outgoing: Outgoing) -> Prepared:
        del self._entries[outgoing["keep"] :]
        for segment in outgoing["add"]:
            self._entries += range(segment["start"], segment["end"]) if segment["kind"] == "run" else [segment]
        body = dict(request)
        if history is not None:
            body[field] = [
                history[entry] if isinstance(entry, int) else _made(entry, history) for entry in self._entries
            ]
        prepared = Prepared(patched(body, outgoing["patches"]))
        prepared.number = outgoing["id"]
        return prepared


def _made(segment: PatchedSegment | MessageSegment, history: list[Any]) -> Any:
    """Made afresh for each request, since the caller may change what it was given."""
    if segment["kind"] == "message":
        return copy(segment["message"])
    return patched(history[segment["index"]], segment["patches"])


def patched(value: Any, patches: list[Patch]) -> Any:
    root = _opened(value)
    for patch in patches:
        parent: Any = root
        *way, last = patch["path"]
        for key in way:
            child = _opened(parent[key] if isinstance(key, int) else parent.get(key))
            parent[key] = child
            parent = child
        match patch["op"]:
            case "set":
                parent[last] = copy(patch["value"])
            case "insert":
                parent.insert(last, copy(patch["value"]))
            case "wrap":
                parent[last] = [{**copy(patch["value"]), "text": parent[last]}]
            case "remove" if isinstance(last, int) or last in parent:
                del parent[last]
    return root


def _opened(value: Any) -> Any:
    """A shallow copy that may be changed. What is missing becomes an empty object."""
    if isinstance(value, dict):
        return dict(value)
    if isinstance(value, list | tuple):
        return list(value)
    return {} if value is None else _opened(plain(value))
