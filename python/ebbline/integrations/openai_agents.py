"""The OpenAI Agents SDK.

The model is wrapped at its client, so that the session sees the tools, the output limit and the usage, none of which
an input filter is shown.
"""

from __future__ import annotations

import copy
import json
from collections.abc import Callable
from typing import Any

from agents import FunctionTool, Model, OpenAIChatCompletionsModel, OpenAIProvider, OpenAIResponsesModel
from agents.tool_context import ToolContext
from agents.tracing import get_current_trace

from .._errors import EbblineError
from . import _openai
from ._pool import Sessions, check_sessions, conversations_in
from ._recall import definition, recall

__all__ = ["recall_tool", "wrap_model"]


def wrap_model(sessions: Sessions, model: Model | str, *, session_id: Callable[[], object] | None = None) -> Model:
    """A copy of an OpenAI model whose calls go through an `AsyncSession`.

    With a pool, the session is the one named by `session_id()`, by default the `group_id` of the run's trace.
    """
    check_sessions(sessions)
    original = OpenAIProvider().get_model(model) if isinstance(model, str) else model
    if not isinstance(original, OpenAIResponsesModel | OpenAIChatCompletionsModel):
        remedy = "Give a model's name, an OpenAIResponsesModel or an OpenAIChatCompletionsModel"
        raise EbblineError("invalid_option", "model", f"a {type(original).__name__} cannot be wrapped", remedy)

    def client() -> Any:
        return _openai.wrap(original._get_client(), conversations_in(sessions, (session_id or _group_id)()))

    wrapped = copy.copy(original)
    vars(wrapped)["_get_client"] = client
    return wrapped


def recall_tool(sessions: Sessions, *, session_id: Callable[[], object] | None = None) -> FunctionTool:
    """The recall tool, for an agent whose model was wrapped with the same arguments."""
    check_sessions(sessions)

    async def invoke(context: ToolContext[Any], arguments: str) -> str:
        try:
            parsed = json.loads(arguments)
        except ValueError:
            parsed = arguments  # the core tells the model what is wrong with it
        return await recall(conversations_in(sessions, (session_id or _group_id)()), context.tool_call_id, parsed)

    return FunctionTool(*definition(), invoke, strict_json_schema=False)


def _group_id() -> object:
    return getattr(get_current_trace(), "group_id", None)
