"""What a provider's error says, and which of our own additions to a request a model has refused."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal, TypeVar

from .. import _wire

T = TypeVar("T")
Addition = Literal["recall_tool", "stream_usage"]


def describe(error: BaseException | str) -> dict[str, Any]:
    """Finds the HTTP status and the text in an SDK's error."""
    statuses = [getattr(error, name, None) for name in ("status_code", "status", "code")]
    if isinstance(response := getattr(error, "response", None), Mapping):  # This is where botocore has it.
        statuses.append(response.get("ResponseMetadata", {}).get("HTTPStatusCode"))
    status = next((status for status in statuses if isinstance(status, int) and 100 <= status < 600), None)
    return {"status": status, "message": f"{error} {getattr(error, 'body', None) or ''}"}


class Additions:
    def __init__(self) -> None:
        self._refused: set[tuple[Addition, str]] = set()

    def is_refused(self, addition: Addition, model: object) -> bool:
        return (addition, str(model)) in self._refused

    async def offer(self, addition: Addition, model: object, send: Callable[[bool], Awaitable[T]]) -> T:
        """Sends a request, and again without the addition if that is refused. `send` is told whether it may add it."""
        if not self.is_refused(addition, model):
            try:
                return await send(True)
            except Exception as error:
                if not _wire.call("may_be_refused", {"addition": addition, **describe(error)}):
                    raise
        accepted = await send(False)
        self._refused.add((addition, str(model)))
        return accepted
