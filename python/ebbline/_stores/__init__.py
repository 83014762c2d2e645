"""Where logs and pages are kept."""

from .file import FileStore
from .interface import AsyncStore, Store
from .memory import MemoryStore

__all__ = ["AsyncStore", "FileStore", "MemoryStore", "Store"]
