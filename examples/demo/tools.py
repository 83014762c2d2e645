"""The agent's tools. They are real, and work on this repository."""

from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]


def list_files(path: str) -> str:
    """Lists the source files under a folder."""
    files = (file for file in (ROOT / path).rglob("*") if file.suffix in (".rs", ".py", ".ts"))
    return "\n".join(sorted(file.relative_to(ROOT).as_posix() for file in files))


def read(path: str) -> str:
    """Reads a file."""
    return (ROOT / path).read_text("utf-8")


def search(text: str) -> str:
    """Finds the lines of the core's source that hold a text."""
    return "\n".join(
        f"{path}:{number}: {line.strip()}"
        for path in list_files("src").splitlines()
        for number, line in enumerate(read(path).splitlines(), 1)
        if text in line
    )


_PARAMETERS = {list_files: "path", read: "path", search: "text"}

DEFINITIONS = [
    {
        "name": tool.__name__,
        "description": tool.__doc__,
        "input_schema": {"type": "object", "properties": {parameter: {"type": "string"}}, "required": [parameter]},
    }
    for tool, parameter in _PARAMETERS.items()
]


def run(call: dict[str, Any]) -> dict[str, Any]:
    tool = next(tool for tool in _PARAMETERS if tool.__name__ == call["name"])
    output = tool(call["input"][_PARAMETERS[tool]])
    return {"type": "tool_result", "tool_use_id": call["id"], "content": output or "Nothing was found."}
