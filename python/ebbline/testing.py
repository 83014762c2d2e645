"""The conformance suite for stores."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ._errors import EbblineError
from ._stores import Store

__all__ = ["check_store"]

_FIRST, _SECOND, _THIRD = '{"n":1}', '{"n":2}', '{"n":3}'


def check_store(store: Store) -> None:
    """Raises an `AssertionError` that names the first rule which the store breaks.

    It works on sessions with random ids and deletes them afterwards, so the store need not be empty.
    """
    for check in (_order, _conflicts, _race, _exact_text, _pages, _separate_ids, _deletion):
        id = f"check-{uuid.uuid4().hex}"
        try:
            check(store, id)
        finally:
            for name in (id, *_lookalikes(id)):
                store.delete(name)


def _order(store: Store, id: str) -> None:
    _expect("a session with no log reads as empty", [*store.read(id, 0)], [])
    store.append(id, 0, [_FIRST, _SECOND])
    store.append(id, 2, [_THIRD])
    for after in (0, 3, 1, 4, 2):
        _expect(
            "read returns the records after the first n", [*store.read(id, after)], [_FIRST, _SECOND, _THIRD][after:]
        )


def _conflicts(store: Store, id: str) -> None:
    _expect("a new log starts at 0", _conflicted(store.append, id, 1, [_FIRST]), True)
    _expect("a refused append starts no log", id in store.list(), False)
    store.append(id, 0, [_FIRST, _SECOND])
    for seq in (0, 1, 3):
        _expect("an append at the wrong length is a conflict", _conflicted(store.append, id, seq, [_THIRD]), True)
    _expect("a refused append adds nothing", [*store.read(id, 0)], [_FIRST, _SECOND])


def _race(store: Store, id: str) -> None:
    batches = [[f'{{"writer":{writer},"part":{part}}}' for part in range(2)] for writer in range(4)]
    with ThreadPoolExecutor(len(batches)) as pool:
        for seq in range(0, 10, 2):
            attempts = [pool.submit(_conflicted, store.append, id, seq, batch) for batch in batches]
            won = [batch for batch, attempt in zip(batches, attempts, strict=True) if not attempt.result()]
            _expect("of appends that race, exactly one is kept", won, [[*store.read(id, seq)]])


def _exact_text(store: Store, id: str) -> None:
    records = [
        '{"z": 1.0, "a":"\\u0000\\n"}',
        '{"text":"é 漢 🌊 \u2028 \u2029 \x85"}',
        f'{{"long":"{"x" * 2_000_000}"}}',
    ]
    store.append(id, 0, records)
    _expect("records come back exactly as they were written", [*store.read(id, 0)], records)


def _pages(store: Store, id: str) -> None:
    _expect("a page for a session with no log is a conflict", _conflicted(store.put, id, "0a.txt", "text"), True)
    store.append(id, 0, [_FIRST])
    _expect("a missing page is None", store.get(id, "0a.txt"), None)
    for text in ("\ufeffone\r\ntwo\rthree\n\0 🌊 ", "x" * 2_000_000, ""):
        store.put(id, "0a.txt", text)
        _expect("a page comes back exactly as it was last put", store.get(id, "0a.txt"), text)


def _separate_ids(store: Store, id: str) -> None:
    names = (id, *_lookalikes(id))
    for number, name in enumerate(names):
        _expect("ids that look alike have separate logs", _conflicted(store.append, name, 0, [f"[{number}]"]), False)
        store.put(name, "notes.md", name)
    for number, name in enumerate(names):
        _expect("ids that look alike have separate logs", [*store.read(name, 0)], [f"[{number}]"])
        _expect("ids that look alike have separate pages", store.get(name, "notes.md"), name)
    _expect("list names every session", set(names) - set(store.list()), set())
    store.delete(id)
    _expect("delete leaves other sessions alone", set(names) - set(store.list()), {id})


def _deletion(store: Store, id: str) -> None:
    store.append(id, 0, [_FIRST])
    store.put(id, "0a.txt", "text")
    store.delete(id)
    _expect("delete removes the log", [*store.read(id, 0)], [])
    _expect("delete removes the pages", store.get(id, "0a.txt"), None)
    _expect("a deleted session refuses a late append", _conflicted(store.append, id, 1, [_SECOND]), True)
    _expect("a deleted session refuses a late page", _conflicted(store.put, id, "0a.txt", "text"), True)
    store.append(id, 0, [_THIRD])
    _expect("a deleted session's id can be used again", [*store.read(id, 0)], [_THIRD])


def _lookalikes(id: str) -> tuple[str, ...]:
    return id.upper(), f"{id}/a", f"{id}%2Fa", f"{id}/../b", f"{id} '漢\""


def _conflicted(method: Callable[..., None], *arguments: Any) -> bool:
    try:
        method(*arguments)
    except EbblineError as error:
        if error.code != "conflict":
            raise
        return True
    return False


def _expect(rule: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise AssertionError(f"The store breaks a rule: {rule}. Expected {expected!r:.200}, got {actual!r:.200}.")
