"""Finds the integration for an SDK's client, without importing the SDKs that it does not belong to."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from .._errors import EbblineError
from ._conversations import Conversations

_MODULES = {"anthropic._base_client": ".anthropic", "openai._base_client": "._openai", "google.genai.client": ".gemini"}


def wrap_any(client: Any, conversations: Conversations) -> Any:
    for kind in type(client).__mro__:
        if module := _MODULES.get(kind.__module__):
            return import_module(module, __package__).wrap(client, conversations)
    remedy = "Give a client of the Anthropic, OpenAI or Google Gen AI SDK, or call session.send with any other"
    raise EbblineError("invalid_option", "client", f"a {type(client).__name__} cannot be wrapped", remedy)
