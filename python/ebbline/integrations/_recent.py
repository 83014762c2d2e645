"""A bounded map of sessions."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")


class Recent(Generic[T]):
    """Holds the values that were used last. One that is evicted while in use is found again, not opened twice."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._held: OrderedDict[str, T] = OrderedDict()
        self._alive: WeakValueDictionary[str, T] = WeakValueDictionary()
        self._lock = threading.RLock()

    def get(self, key: str, open: Callable[[str], T], usable: Callable[[T], bool] = lambda _: True) -> T:
        with self._lock:
            value = self._alive.get(key)
            if value is None or not usable(value):
                value = self._alive[key] = open(key)
            self._held[key] = value
            self._held.move_to_end(key)
            if len(self._held) > self._limit:
                self._held.popitem(last=False)
            return value

    def values(self) -> list[T]:
        with self._lock:
            return list(self._alive.values())
