"""A store in a folder: `<id>/log.jsonl` and `<id>/pages/<key>`."""

from __future__ import annotations

import json
import os
import re
import shutil
import tempfile
from codecs import BOM_UTF8
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple
from urllib.parse import unquote

from .._errors import EbblineError
from .interface import no_log, out_of_step
from .lock import locked

_LOG = "log.jsonl"
_MAX_FOLDER_BYTES = 200
_MAX_BOOKMARKS = 10_000
_TAIL_BYTES = 256


class _Bookmark(NamedTuple):
    """How far a log was read, so that the next read starts there."""

    records: int = 0
    offset: int = 0
    tail: bytes = b""  # what stands before the offset, which shows whether this is still the same log
    stamp: tuple[int, int, int] | None = None


class FileStore:
    """Keeps logs and pages as private, plain files under `root`. Processes on one machine may share it."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        if not (root and isinstance(root, str | os.PathLike)):
            raise EbblineError("invalid_option", "root", "it is not a path", 'Give a folder such as ".ebbline"')
        self._root = Path(root).expanduser().absolute()
        self._bookmarks: dict[str, _Bookmark] = {}

    def append(self, id: str, expected_seq: int, records: Sequence[str]) -> None:
        folder = self._folder(id)
        data = "".join(f"{record}\n" for record in records).encode()
        if expected_seq == 0:
            self._root.mkdir(0o700, parents=True, exist_ok=True)
            folder.mkdir(0o700, exist_ok=True)
        flags = os.O_RDWR | getattr(os, "O_BINARY", 0) | (os.O_CREAT if expected_seq == 0 else 0)
        try:
            with locked(folder / "lock"), os.fdopen(os.open(folder / _LOG, flags, 0o600), "r+b", buffering=0) as log:
                _, end = self._scan(id, log, expected_seq)
                if end.records != expected_seq:
                    raise out_of_step(id, expected_seq)
                if end.tail and not end.tail.endswith(b"\n"):
                    data = b"\n" + data
                _write_all_or_none(log, end.offset, data)
                tail = (end.tail + data[-_TAIL_BYTES:])[-_TAIL_BYTES:]
                stamp = _stamp(os.fstat(log.fileno()))
                self._remember(id, _Bookmark(expected_seq + len(records), end.offset + len(data), tail, stamp))
        except FileNotFoundError:
            raise no_log(id) from None
        if expected_seq == 0:
            _sync_folder(folder)
            _sync_folder(self._root)

    def read(self, id: str, after: int) -> list[str]:
        path = self._folder(id) / _LOG
        bookmark = self._bookmarks.get(id)
        try:
            if bookmark and after >= bookmark.records and bookmark.stamp == _stamp(path.stat()):
                return []
            with path.open("rb") as log:
                return self._scan(id, log, after)[0]
        except FileNotFoundError:
            return []

    def put(self, id: str, key: str, text: str) -> None:
        page = self._page(id, key)
        folder = page.parent.parent
        try:
            with locked(folder / "lock"):
                if (folder / _LOG).stat().st_size == 0:
                    raise no_log(id)
                with suppress(FileExistsError):
                    page.parent.mkdir(0o700)
                    _sync_folder(folder)
                _replace(page, text.encode())
        except FileNotFoundError:
            raise no_log(id) from None

    def get(self, id: str, key: str) -> str | None:
        try:
            return self._page(id, key).read_bytes().decode()
        except FileNotFoundError:
            return None

    def delete(self, id: str) -> None:
        folder = self._folder(id)
        self.release(id)
        try:
            with locked(folder / "lock"):
                (folder / _LOG).unlink(missing_ok=True)
                for draft in folder.glob("*.tmp"):
                    draft.unlink(missing_ok=True)
                with suppress(FileNotFoundError):
                    shutil.rmtree(folder / "pages")
        except FileNotFoundError:
            return
        with suppress(OSError):  # a late writer may hold the lock just now, about to be refused
            folder.rmdir()
        _sync_folder(self._root)

    def page_dir(self, id: str) -> str:
        """The folder in which an agent's own tools can read a session's pages."""
        return str(self._folder(id) / "pages")

    def release(self, id: str) -> None:
        """Forgets how far a log was read."""
        self._bookmarks.pop(id, None)

    def _folder(self, id: str) -> Path:
        name = re.sub(rb"[^a-z0-9_-]", lambda byte: b"%%%02X" % byte[0][0], id.encode(errors="surrogatepass")).decode()
        if not 0 < len(name) <= _MAX_FOLDER_BYTES:
            message = f"its folder's name would have {len(name)} bytes"
            raise EbblineError("invalid_option", "id", message, f"Give an id that makes 1 to {_MAX_FOLDER_BYTES}")
        return self._root / name

    def _page(self, id: str, key: str) -> Path:
        if not re.fullmatch(r"\w[\w.-]*", key, re.ASCII):
            raise EbblineError("invalid_option", "key", f"{key!r} is not a plain file name", "Use a page's own key")
        return self._folder(id) / "pages" / key

    def _scan(self, id: str, log: BinaryIO, after: int) -> tuple[list[str], _Bookmark]:
        """The complete records after the first `after`, and where they end."""
        stamp = _stamp(os.fstat(log.fileno()))
        start = self._bookmarks.get(id, _Bookmark())
        log.seek(start.offset - len(start.tail))
        if start.records > after or log.read(len(start.tail)) != start.tail:
            start = _Bookmark()
            log.seek(0)
        data = log.read()
        length = data.rfind(b"\n") + 1
        if b"\r" in data[length:]:  # no record holds one, so this is not a torn line that may be written over
            remedy = "Save the file with LF line ends"
            raise EbblineError("log_damaged", _LOG, "its lines end in a carriage return alone", remedy)
        if _is_whole_record(data[length:]):
            length = len(data)
        records: list[str] = []
        # Line by line, since one emoji in a string makes all of it take four bytes a character.
        for line in data[:length].removeprefix(BOM_UTF8).split(b"\n"):
            try:
                if record := line.strip(b" \t\r").decode():
                    records.append(record)
            except UnicodeDecodeError as error:
                number = start.records + len(records) + 1
                remedy = f"Keep the first {number - 1} lines of the log, not counting blank ones"
                raise EbblineError("log_damaged", f"{_LOG}, line {number}", "it is not UTF-8", remedy) from error
        tail = (start.tail + data[max(0, length - _TAIL_BYTES) : length])[-_TAIL_BYTES:]
        end = _Bookmark(start.records + len(records), start.offset + length, tail, stamp)
        self._remember(id, end)
        return records[after - start.records :], end

    def _remember(self, id: str, bookmark: _Bookmark) -> None:
        if len(self._bookmarks) >= _MAX_BOOKMARKS:  # sessions that were dropped without `close` leave theirs behind
            self._bookmarks.clear()
        self._bookmarks[id] = bookmark

    def list(self) -> list[str]:
        return sorted(unquote(log.parent.name) for log in self._root.glob(f"*/{_LOG}"))


def _is_whole_record(last_line: bytes) -> bool:
    """Some editors drop a file's last line break. A line that a crash has torn is never valid JSON."""
    try:
        return isinstance(json.loads(last_line), dict)
    except ValueError:
        return False


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _write_all_or_none(log: BinaryIO, offset: int, data: bytes) -> None:
    """Writes over any torn line that follows `offset`."""
    if log.seek(0, os.SEEK_END) != offset:
        log.truncate(log.seek(offset))
    try:
        rest = memoryview(data)
        while rest:
            rest = rest[log.write(rest) :]
        os.fsync(log.fileno())
    except OSError:
        log.truncate(offset)
        raise


def _replace(path: Path, data: bytes) -> None:
    # The draft is made outside the pages' folder, where an agent's search would meet it.
    descriptor, name = tempfile.mkstemp(suffix=".tmp", dir=path.parent.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
    _sync_folder(path.parent)


def _sync_folder(folder: Path) -> None:
    """Makes a new or removed name last through a power cut. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
