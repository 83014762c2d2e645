"""Ebbline inside SDKs and agent frameworks. Each module imports its own framework, and only when it is used."""

from __future__ import annotations

from typing import Any

from .._base import BaseSession
from ._clients import wrap_any
from ._conversations import Conversations
from ._pool import SessionPool

__all__ = ["SessionPool"]


def wrap(session: BaseSession, client: Any) -> Any:
    """What `session.wrap` does."""
    return wrap_any(client, Conversations.of(session))
