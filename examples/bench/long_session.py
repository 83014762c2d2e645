"""Resumes a stored session, weighs it in memory, and takes it some steps further."""

from __future__ import annotations

import cProfile
import ctypes
import gc
import json
import platform
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from agent import Agent, Figures, medians, serialise, timed
from histories import History
from steps import first_step
from stores import ID

from ebbline import FileStore


def measure(history: History, calls: int, root: Path, repeats: int) -> Figures:
    """The store at `root` has seen `calls` of the history's calls."""
    request = history.request(history.ends[calls - 1])
    text = serialise(request)

    def reopen() -> Agent:
        return Agent(history, store=FileStore(root), id=ID)

    def resume() -> Agent:
        agent = reopen()
        agent.step(request, calls - 1)
        return agent

    def against(reference: Callable[[], object], seconds: Callable[[], float]) -> tuple[float, float]:
        return medians([(_collected(seconds), _collected(partial(timed, reference))) for _ in range(repeats)])

    parse, write = partial(json.loads, text), partial(serialise, request)
    figures = {
        "read_back": against(parse, lambda: timed(lambda: reopen().session.history())),
        "resume": against(parse, lambda: timed(resume)),
        "long_first": against(write, lambda: first_step(history, calls - 1)),
        "driver_bytes": (_python_bytes(resume), len(text)),
    }
    if platform.libc_ver()[0] == "glibc":
        figures["core_bytes"] = (_malloc_bytes(resume), len(text))
    return figures | _further_steps(resume(), history, calls, median(timed(write) for _ in range(repeats)))


def _collected(seconds: Callable[[], float]) -> float:
    """Neither side of a ratio pays for the other's garbage, or for a collection's walk over the benchmark's own data."""
    gc.collect()
    gc.freeze()
    try:
        return seconds()
    finally:
        gc.unfreeze()


def _further_steps(agent: Agent, history: History, calls: int, serialising: float) -> Figures:
    """Every other step runs under the profiler, which tells how long its calls of the core took."""
    whole, core = [], []
    for call in range(calls, len(history.ends)):
        step = partial(agent.step, history.request(history.ends[call]), call)
        if call % 2:
            whole.append(step().seconds)
        else:
            profile = cProfile.Profile()
            profile.runcall(step)
            core.append(sum(entry.totaltime for entry in profile.getstats() if "Engine' objects" in str(entry.code)))
    return {"long_step": (median(whole), serialising), "core_step": (median(core), serialising)}


def _python_bytes(make: Callable[[], object]) -> int:
    tracemalloc.start()
    _alive = make()
    gc.collect()
    size, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return size


class _Mallinfo(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_size_t)
        for name in "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost".split()  # noqa: SIM905
    )


def _malloc_bytes(make: Callable[[], object]) -> int:
    """Python keeps its small objects elsewhere, so this is the native module: the core, and the driver's snapshots."""
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = _Mallinfo

    def in_use() -> int:
        gc.collect()
        info = mallinfo()
        return int(info.uordblks + info.hblkhd)

    before = in_use()
    _alive = make()
    return in_use() - before
