"""A scripted stand-in for a model and its provider's prompt cache. There is no model here, and no network."""

import json
import re
from collections.abc import Generator, Iterator
from typing import Any

BYTES_PER_TOKEN = 3.6
FILES_TO_READ = 45

Json = dict[str, Any]


def script() -> Generator[tuple[str, Json], str, str]:
    """Yields each tool call, is sent its result, and returns the final answer."""
    yield "read", {"path": "LICENSE"}
    paths = (yield "list_files", {"path": "src"}).splitlines()[:FILES_TO_READ]
    for number, path in enumerate(paths):
        source = yield "read", {"path": path}
        if name := re.search(r"^pub\S* (?:struct|enum|trait) (\w+)", source, re.MULTILINE):
            yield "search", {"text": name[1]}
        if number == 10:
            yield "read", {"path": "Cargo.lock"}
    recalled = yield "recall_history", {"query": "permission granted free of charge license"}
    licence = re.search(r"\w+ License", recalled)
    return f"I read {len(paths)} files. The first thing I read, recalled from the log: {licence and licence[0]}."


class StandIn:
    """Answers Anthropic Messages requests from the script, whatever the view holds."""

    def __init__(self) -> None:
        self._script = script()
        self._calls = 0
        self._cached_prefixes: set[int] = set()

    def create(self, request: Json) -> Json:
        try:
            result = request["messages"][-1]["content"][-1]
            name, arguments = self._script.send(result["content"]) if self._calls else next(self._script)
            self._calls += 1
            block = {"type": "tool_use", "id": f"call_{self._calls}", "name": name, "input": arguments}
        except StopIteration as end:
            block = {"type": "text", "text": end.value}
        return {"role": "assistant", "content": [block], "usage": {**self._use_cache(request), "output_tokens": 30}}

    def _use_cache(self, request: Json) -> dict[str, int]:
        """Reads the longest prefix that an earlier request marked, and writes the rest up to the last marker."""
        prefix = tokens = read = marked = 0
        for block in _blocks(request):
            text = json.dumps({key: value for key, value in block.items() if key != "cache_control"})
            prefix, tokens = hash((prefix, text)), tokens + round(len(text) / BYTES_PER_TOKEN)
            if prefix in self._cached_prefixes:
                read = marked = tokens
            elif "cache_control" in block:
                self._cached_prefixes.add(prefix)
                marked = tokens
        return {
            "input_tokens": tokens - marked,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": marked - read,
        }


def _blocks(request: Json) -> Iterator[Json]:
    for content in (request["tools"], request["system"], *(message["content"] for message in request["messages"])):
        yield from [{"type": "text", "text": content}] if isinstance(content, str) else content
