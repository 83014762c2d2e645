"""The Anthropic SDK."""

from __future__ import annotations

from functools import partial
from typing import Any, overload

from anthropic.lib.tools import BetaAsyncBuiltinFunctionTool, BetaBuiltinFunctionTool

from .._async_session import AsyncSession
from .._runtime import run_now
from .._session import Session
from ._conversations import Conversations
from ._recall import definition, recall
from ._rest_client import Sdk, wrap_client

__all__ = ["recall_tool"]


@overload
def recall_tool(session: Session) -> BetaBuiltinFunctionTool: ...
@overload
def recall_tool(session: AsyncSession) -> BetaAsyncBuiltinFunctionTool: ...
def recall_tool(session: Session | AsyncSession) -> BetaBuiltinFunctionTool | BetaAsyncBuiltinFunctionTool:
    """The recall tool in the form that `client.beta.messages.tool_runner` runs."""
    conversations = Conversations.of(session)
    return _AsyncRecall(conversations) if conversations.is_async else _Recall(conversations)


class _Declared:
    def __init__(self, conversations: Conversations) -> None:
        self._conversations = conversations

    def to_dict(self) -> Any:
        name, description, schema = definition()
        return {"name": name, "description": description, "input_schema": schema}


class _Recall(_Declared, BetaBuiltinFunctionTool):
    def call(self, input: object) -> str:
        return run_now(recall(self._conversations, None, input))


class _AsyncRecall(_Declared, BetaAsyncBuiltinFunctionTool):
    async def call(self, input: object) -> str:
        return await recall(self._conversations, None, input)


def _send_history(client: Any) -> None:
    """By default the tool runner leaves its history with the server, where it cannot be compacted."""
    if runner := getattr(client.beta.messages, "tool_runner", None):
        client.beta.messages.tool_runner = partial(runner, thread=False)


_SDK = Sdk({"/v1/messages": "anthropic"}, _send_history)


def wrap(client: Any, conversations: Conversations) -> Any:
    wrapped = wrap_client(client, conversations, _SDK)
    conversations.home.adopt("anthropic", None)
    return wrapped
