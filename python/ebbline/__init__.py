"""Context compaction for LLM agents that keeps the prompt cache warm and loses nothing."""

from . import types
from ._async_session import AsyncSession
from ._errors import EbblineError
from ._planning import apply_plan, plan_compaction
from ._replay import replay
from ._session import Session
from ._stores import FileStore, MemoryStore, Store

__all__ = [
    "AsyncSession",
    "EbblineError",
    "FileStore",
    "MemoryStore",
    "Session",
    "Store",
    "apply_plan",
    "plan_compaction",
    "replay",
    "types",
]
