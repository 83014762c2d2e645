"""Turns what callers hand over, SDK objects included, into JSON."""

from __future__ import annotations

import base64
import dataclasses
import datetime
import enum
import json
from collections.abc import Mapping
from typing import Any

from ._errors import EbblineError
from ._native import plain_json
from .types import ErrorCode

_ABSENT = {"NotGiven", "Omit"}  # the SDKs' markers for an argument that was left out
_URLS = {"AnyUrl", "Url", "URL"}


def plain(value: Any) -> Any:
    """The JSON value that a foreign object stands for. What is inside it may be foreign too."""
    kind = type(value)
    if hasattr(kind, "model_dump"):
        hidden = getattr(kind, "__api_exclude__", None)
        return value.model_dump(by_alias=True, exclude_unset=True, exclude=hidden, warnings=False)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, datetime.date):
        return value.isoformat()
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if kind.__name__ in _ABSENT:
        return None
    if any(base.__name__ in _URLS for base in kind.__mro__):
        return str(value)
    raise TypeError(f"an object of type {kind.__name__} is not JSON")


def _plain_or_null(value: Any) -> Any:
    try:
        return plain(value)
    except TypeError:
        return None


_STRICT = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=plain)
_LENIENT = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain_or_null)


def dumps(value: Any, code: ErrorCode = "invalid_option", place: str = "arguments", *, lenient: bool = False) -> str:
    """One line of JSON. `lenient` is for responses, which may hold live objects that the core has no use for."""
    if text := plain_json(value):
        return text
    try:
        text = (_LENIENT if lenient else _STRICT).encode(value)
    except RecursionError:
        raise too_deep(place) from None
    except (TypeError, ValueError) as error:
        place = (place + _path_to_fault(value, set())).removeprefix(".")
        raise EbblineError(code, place, str(error), "Use JSON values, bytes or SDK objects") from error
    # A lone surrogate cannot cross as UTF-8. As an escape it can, and the core repairs it.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _path_to_fault(value: Any, seen: set[int]) -> str:
    """The way to the innermost value that cannot be encoded, such as `.content[0].text`."""
    if id(value) in seen or not isinstance(value, dict | list | tuple):
        return ""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        try:
            _STRICT.encode(item)
        except (TypeError, ValueError):
            return (f".{key}" if isinstance(value, dict) else f"[{key}]") + _path_to_fault(item, seen | {id(value)})
    return ""


def too_deep(place: str) -> EbblineError:
    return EbblineError(
        "limit_exceeded", place or "request", "it is nested too deeply", "Flatten it, or pass it as text"
    )


def copy(value: Any) -> Any:
    """A copy of the dicts and lists in a value, which shares everything else."""
    if isinstance(value, dict):
        return {key: item if type(item) is str else copy(item) for key, item in value.items()}
    return [copy(item) for item in value] if isinstance(value, list) else value
