"""The OpenAI SDK, for OpenAI and for servers that copy its API."""

from __future__ import annotations

from typing import Any

from ._conversations import Conversations
from ._rest_client import Sdk, wrap_client

_SDK = Sdk({"/chat/completions": "openai-chat", "/responses": "openai-responses"})


def wrap(client: Any, conversations: Conversations) -> Any:
    """The client speaks two formats, so the session takes one only with the first request."""
    return wrap_client(client, conversations, _SDK)
