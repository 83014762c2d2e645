"""Pydantic AI.

The model is wrapped at its SDK's client, so that the session works on the provider's own format, with its cache
markers and its rules for thinking.
"""

from __future__ import annotations

import copy
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from pydantic_ai import FunctionToolset, RunContext, Tool
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.wrapper import WrapperModel

from .._errors import EbblineError
from .._session.port import Port
from ._clients import wrap_any
from ._exchange import Link
from ._pool import Sessions, check_sessions, port_for_run
from ._pydantic_files import file_of
from ._recall import definition

__all__ = ["EbblineCapability"]

T = TypeVar("T")

_HOW_TO_GIVE_ID = "Run with conversation_id=..., or have the session_id of EbblineCapability return an id"


class EbblineCapability(AbstractCapability[Any]):
    """Compacts what an agent sends to its model, and gives it the recall tool. The run's messages stay whole.

    It takes an `AsyncSession`, or a pool of them. With a pool, the session is the one named by
    `session_id(context)`, by default the run's `conversation_id`.
    """

    def __init__(self, sessions: Sessions, *, session_id: Callable[[RunContext[Any]], object] | None = None) -> None:
        super().__init__()
        self._sessions = check_sessions(sessions)
        self._session_id = session_id or (lambda context: context.conversation_id)
        self._run_link: Link | None = None
        self._step_tickets: list[str] = []

    async def for_run(self, ctx: RunContext[Any]) -> EbblineCapability:
        running = copy.copy(self)
        running._step_tickets = []
        running._run_link = Link(self._port(ctx), running._step_tickets)
        return running

    async def before_model_request(self, ctx: RunContext[Any], request_context: Any) -> Any:
        self._step_tickets.clear()  # The tool calls of earlier steps have all been answered.
        return request_context

    def get_toolset(self) -> FunctionToolset[Any]:
        async def recall(context: RunContext[Any], **arguments: Any) -> Any:
            port = self._run_link.port if self._run_link else self._port(context)
            text, _, files = await port.recall(arguments, call_id=context.tool_call_id, tickets=self._step_tickets)
            return [text, *map(file_of, files)] if files else text

        return FunctionToolset([Tool.from_schema(recall, *definition(), takes_ctx=True)])

    def get_wrapper_model(self, model: Model) -> Model | None:
        return _Compacted(model, self._run_link) if self._run_link else None

    def _port(self, context: RunContext[Any]) -> Port:
        return port_for_run(self._sessions, lambda: self._session_id(context), _HOW_TO_GIVE_ID)


class _Compacted(WrapperModel):
    """Sends requests through a copy of the model. The original is the one that the run enters and leaves."""

    def __init__(self, model: Model, link: Link) -> None:
        super().__init__(model)
        self._link = link

    async def request(
        self, messages: Any, model_settings: Any, model_request_parameters: ModelRequestParameters
    ) -> ModelResponse:
        model = _with_wrapped_client(self.wrapped, self._link)
        return await self._offer_recall(model_request_parameters, partial(model.request, messages, model_settings))

    @asynccontextmanager
    async def request_stream(
        self,
        messages: Any,
        model_settings: Any,
        model_request_parameters: ModelRequestParameters,
        run_context: Any = None,
    ) -> AsyncIterator[StreamedResponse]:
        model = _with_wrapped_client(self.wrapped, self._link)
        async with AsyncExitStack() as stack:

            def begin(sent: ModelRequestParameters) -> Awaitable[StreamedResponse]:
                return stack.enter_async_context(model.request_stream(messages, model_settings, sent, run_context))

            yield await self._offer_recall(model_request_parameters, begin)

    async def _offer_recall(
        self, parameters: ModelRequestParameters, send: Callable[[ModelRequestParameters], Awaitable[T]]
    ) -> T:
        """An agent with no function tools of its own goes without the recall tool where its model cannot take one."""
        if any(tool.name != definition().name for tool in parameters.function_tools):
            return await send(parameters)
        without = replace(parameters, function_tools=[])
        # Beside any tool, Gemini would no longer be held to JSON.
        if parameters.output_mode == "prompted" and self.system.startswith("google"):
            return await send(without)
        additions = self._link.port.additions
        return await additions.offer(
            "recall_tool", self.model_name, lambda may_add: send(parameters if may_add else without)
        )


def _with_wrapped_client(original: Model, link: Link) -> Model:
    model = copy.copy(original)
    if isinstance(model, WrapperModel):
        model.wrapped = _with_wrapped_client(model.wrapped, link)
    elif isinstance(model, FallbackModel):
        model.models = [_with_wrapped_client(each, link) for each in model.models]
    # boto3 blocks, so its client cannot serve the async session of a run.
    elif hasattr(getattr(model, "_provider", None), "_client") and model.system != "bedrock":
        model._provider = provider = copy.copy(model._provider)
        provider._client = wrap_any(provider.client, link)
    else:
        remedy = "Use a model that runs on the Anthropic, OpenAI or Google Gen AI SDK"
        raise EbblineError("invalid_option", "model", f"a {type(model).__name__} cannot be wrapped", remedy)
    return model
