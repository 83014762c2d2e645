"""The one error type."""

from __future__ import annotations

from typing import Any

from .types import ErrorCode


class EbblineError(Exception):
    """An error with a stable `code`, the `place` that caused it, a `message` and the `remedy`.

    When a store or a callback failed, its own exception is the `__cause__`.
    """

    def __init__(self, code: ErrorCode, place: str, message: str, remedy: str) -> None:
        super().__init__(f"{place}: {message}. {remedy}.")
        self.code = code
        self.place = place
        self.message = message
        self.remedy = remedy

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, self.place, self.message, self.remedy)


def callback_failed(name: str, error: Exception) -> EbblineError:
    return EbblineError("callback_failed", name, f"it raised {type(error).__name__}: {error}", "Fix it and call again")
