"""Pydantic AI.

The model is wrapped at its SDK's client, so that the session works on the provider's own format, with its cache
markers and its rules for thinking.
"""

from __future__ import annotations

import copy
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from pydantic_ai import FunctionToolset, RunContext, Tool
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model, StreamedResponse
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.wrapper import WrapperModel

from .._errors import EbblineError
from ._clients import wrap_any
from ._conversations import Conversations
from ._pool import Sessions, check_sessions, conversations_in
from ._recall import definition, recall

__all__ = ["EbblineCapability"]


class EbblineCapability(AbstractCapability[Any]):
    """Compacts what an agent sends to its model, and gives it the recall tool. The run's messages stay whole.

    It takes an `AsyncSession`, or a pool of them. With a pool, the session is the one named by
    `session_id(context)`, by default the run's `conversation_id`.
    """

    def __init__(self, sessions: Sessions, *, session_id: Callable[[RunContext[Any]], object] | None = None) -> None:
        super().__init__()
        self._sessions = check_sessions(sessions)
        self._session_id = session_id or (lambda context: context.conversation_id)
        self._conversations: Conversations | None = None

    async def for_run(self, ctx: RunContext[Any]) -> EbblineCapability:
        running = copy.copy(self)
        running._conversations = conversations_in(self._sessions, self._session_id(ctx))
        return running

    def get_toolset(self) -> FunctionToolset[Any]:
        async def run(context: RunContext[Any], **arguments: Any) -> str:
            conversations = self._conversations or conversations_in(self._sessions, self._session_id(context))
            return await recall(conversations, context.tool_call_id, arguments)

        return FunctionToolset([Tool.from_schema(run, *definition(), takes_ctx=True)])

    def get_wrapper_model(self, model: Model) -> Model | None:
        return _Compacted(model, self._conversations) if self._conversations else None


class _Compacted(WrapperModel):
    """Requests go to a copy of the model, while the original is the one that is entered and left."""

    def __init__(self, model: Model, conversations: Conversations) -> None:
        super().__init__(model)
        self._conversations = conversations

    async def request(self, *arguments: Any, **named: Any) -> ModelResponse:
        return await _rewired(self.wrapped, self._conversations).request(*arguments, **named)

    @asynccontextmanager
    async def request_stream(self, *arguments: Any, **named: Any) -> AsyncIterator[StreamedResponse]:
        async with _rewired(self.wrapped, self._conversations).request_stream(*arguments, **named) as stream:
            yield stream


def _rewired(original: Model, conversations: Conversations) -> Model:
    model = copy.copy(original)
    if isinstance(model, WrapperModel):
        model.wrapped = _rewired(model.wrapped, conversations)
    elif isinstance(model, FallbackModel):
        model.models = [_rewired(each, conversations) for each in model.models]
    elif hasattr(getattr(model, "_provider", None), "_client"):
        model._provider = provider = copy.copy(model._provider)
        provider._client = wrap_any(provider.client, conversations)
    else:
        remedy = "Use a model that runs on the Anthropic, OpenAI or Google Gen AI SDK"
        raise EbblineError("invalid_option", "model", f"a {type(model).__name__} cannot be wrapped", remedy)
    return model
