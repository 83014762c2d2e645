"""The two ways of waiting: on threads and on asyncio.

The driver is written once, as coroutines. Under `Threads` nothing that they await ever suspends, so `run_now` takes
them from start to end with no event loop.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextvars
import inspect
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Protocol, TypeVar

T = TypeVar("T")
Work = Coroutine[Any, Any, None]


class Runtime(Protocol):
    async def acquire(self) -> None:
        """Waits for the session's turn."""

    def release(self) -> None: ...

    async def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Calls a user's function."""

    async def call_store(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Calls a store's method, which may block."""

    async def call_within(self, seconds: float, function: Callable[..., Any], *arguments: Any) -> Any:
        """Calls a function that may block or hang, and raises `DeadlinePassed` if it takes too long."""

    def start(self, work: Work) -> None:
        """Runs work in the background."""

    async def wait(self, seconds: float | None) -> bool:
        """Waits for the background work. Returns whether all of it has ended."""

    def cancel(self) -> None:
        """Stops what background work can be stopped."""


class DeadlinePassed(Exception):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"there was no answer in {seconds:g} s")


def run_now(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as stop:
        result: T = stop.value
        return result
    raise AssertionError("a coroutine that runs on threads never suspends")


def _in_thread(function: Callable[..., T], *arguments: Any) -> concurrent.futures.Future[T]:
    """Unlike a pool's thread, this one holds up neither other sessions nor the interpreter's exit if it hangs."""
    future: concurrent.futures.Future[T] = concurrent.futures.Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), name="ebbline", daemon=True).start()
    return future


class Threads:
    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._running: set[concurrent.futures.Future[None]] = set()

    async def acquire(self) -> None:
        self._turn.acquire()

    def release(self) -> None:
        self._turn.release()

    async def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        result = function(*arguments)
        if inspect.iscoroutine(result):
            result.close()
            raise TypeError("an async function needs an AsyncSession")
        return result

    call_store = call

    async def call_within(self, seconds: float, function: Callable[..., Any], *arguments: Any) -> Any:
        future = _in_thread(run_now, self.call(function, *arguments))
        if concurrent.futures.wait([future], seconds).not_done:
            raise DeadlinePassed(seconds)
        return future.result()

    def start(self, work: Work) -> None:
        future = _in_thread(run_now, work)
        self._running.add(future)
        future.add_done_callback(self._running.discard)

    async def wait(self, seconds: float | None) -> bool:
        return not concurrent.futures.wait(self._running.copy(), seconds).not_done

    def cancel(self) -> None:
        pass


class Tasks:
    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._running: set[asyncio.Task[None]] = set()
        self._store_call: asyncio.Future[Any] | None = None

    async def acquire(self) -> None:
        await self._turn.acquire()

    def release(self) -> None:
        # Cancelling a call does not stop its thread. The turn lasts until the store is done, so writes stay in order.
        pending, self._store_call = self._store_call, None
        if pending is None or pending.done():
            self._turn.release()
        else:
            pending.add_done_callback(lambda _: self._turn.release())

    async def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return await _settled(function(*arguments))

    async def call_store(self, method: Callable[..., Any], *arguments: Any) -> Any:
        self._store_call = asyncio.ensure_future(_off_loop(asyncio.to_thread, method, *arguments))
        return await asyncio.shield(self._store_call)

    async def call_within(self, seconds: float, function: Callable[..., Any], *arguments: Any) -> Any:
        task = asyncio.ensure_future(_off_loop(_in_own_thread, function, *arguments))
        try:
            await asyncio.wait([task], timeout=seconds)
            if not task.done():
                raise DeadlinePassed(seconds)
            return task.result()
        finally:
            task.cancel()

    def start(self, work: Work) -> None:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    async def wait(self, seconds: float | None) -> bool:
        return not self._running or not (await asyncio.wait(self._running, timeout=seconds))[1]

    def cancel(self) -> None:
        for task in self._running:
            task.cancel()


async def _in_own_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    return await asyncio.wrap_future(_in_thread(function, *arguments))


async def _off_loop(to_thread: Callable[..., Any], function: Callable[..., Any], *arguments: Any) -> Any:
    if inspect.iscoroutinefunction(function):
        return await function(*arguments)
    return await _settled(await to_thread(function, *arguments))


async def _settled(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result
