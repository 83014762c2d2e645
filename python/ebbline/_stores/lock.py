"""A writer lock in a file, which Node processes honour too and which a killed holder does not keep."""

from __future__ import annotations

import json
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._errors import EbblineError

_PATIENCE = 3.0  # seconds to wait for a live holder
_LIFETIME = 30.0  # no write takes this long, so an older lock is abandoned, whatever machine its holder was on
_SIGNING_TIME = 1.0  # a lock that is still empty after this long lost its holder while it was being made


@contextmanager
def locked(path: Path) -> Iterator[None]:
    give_up = time.monotonic() + _PATIENCE
    while not _take(path):
        if time.monotonic() > give_up:
            raise EbblineError("locked", str(path), "another process is writing to this log", "Call again")
        if not _clear_if_abandoned(path):
            time.sleep(0.002)
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


def _take(path: Path) -> bool:
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        return False
    try:
        with os.fdopen(descriptor, "w") as file:
            file.write(json.dumps({"pid": os.getpid(), "host": socket.gethostname()}))
    except BaseException:
        path.unlink()
        raise
    return True


def _clear_if_abandoned(path: Path) -> bool:
    if not _is_abandoned(path):
        return False
    # Two waiters may both find it abandoned. Taking turns keeps the slower from removing the faster's new lock.
    with locked(path.with_name(path.name + ".takeover")):
        if _is_abandoned(path):
            path.unlink(missing_ok=True)
    return True


def _is_abandoned(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            age = time.time() - os.fstat(file.fileno()).st_mtime
            text = file.read()
    except FileNotFoundError:
        return False
    try:
        holder = json.loads(text)
        return age > _LIFETIME or (holder["host"] == socket.gethostname() and _is_dead(holder["pid"]))
    except (ValueError, LookupError, TypeError, OverflowError):
        return age > _SIGNING_TIME


def _is_dead(pid: int) -> bool:
    if os.name != "posix":  # on Windows, signal 0 is Ctrl-C
        return False
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
