"""The recall tool, for frameworks that run tools themselves."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from .. import _wire
from .._json import copy
from ._conversations import Conversations, call_id


class Definition(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]


def definition() -> Definition:
    tool: Any = _wire.layout("anthropic")["tools"][0]
    return Definition(tool["name"], tool["description"], copy(tool["input_schema"]))


async def recall(conversations: Conversations, id: str | None, arguments: Any) -> str:
    return str((await conversations.owner_of_id(id).channel.ask("recall", arguments=arguments))["text"])


def recall_calls(value: Any, name: str) -> Iterator[str | None]:
    """The ids of the recall tool's calls in a response or an event of any format."""
    if isinstance(value, dict):
        function = value.get("function")
        if (function if isinstance(function, dict) else value).get("name") == name:
            yield call_id(value)
            return
        value = [item for key, item in value.items() if key != "tools"]  # a response may repeat the definitions
    if isinstance(value, list):
        for item in value:
            yield from recall_calls(item, name)
