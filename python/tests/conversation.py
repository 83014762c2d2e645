"""A made-up agent conversation in Anthropic's format, and a loop that plays it through a session."""

import json
import re

MODEL = "claude-sonnet-4-5"
START = 1_800_000_000
SECONDS_PER_STEP = 5
SUMMARY = (
    "The user wants the worker logs checked. The files read so far are ordinary, and the rest are still to be read."
)
NO_FOLDING = {"snip": False, "collapse": False, "memory": False, "full_compact": False}
SUMMARY_ONLY = {"microcompact": False, "snip": False, "collapse": False, "memory": False}
NOTES_ONLY = {"microcompact": False, "snip": False, "collapse": False, "memory": {"start_tokens": 4000}}


def file_text(number, lines=30):
    return "".join(f"log{number}.txt:{line}: worker {number * line} finished its batch\n" for line in range(lines))


def tool_round(number, text=None, tool="read_file"):
    call = {"type": "tool_use", "id": f"call_{number}", "name": tool, "input": {"path": f"log{number}.txt", "from": 1}}
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": text or file_text(number)}
    return [
        {"role": "assistant", "content": [{"type": "text", "text": f"Reading file {number}."}, call]},
        {"role": "user", "content": [result]},
    ]


def history(rounds, task="Check the worker logs. The service listens on port 8443."):
    return [{"role": "user", "content": task}, *(message for n in range(rounds) for message in tool_round(n))]


def body(messages, session=None, **fields):
    """Given a session, the request declares its recall tool."""
    tools = [{"name": "read_file", "description": "Reads a file.", "input_schema": {"type": "object"}}]
    tools += session.tools if session else []
    return {"model": MODEL, "max_tokens": 1000, "system": "Be careful.", "tools": tools, "messages": messages, **fields}


def usage(plan):
    """What a provider would report if the plan's estimates were exact."""
    cached = plan["tokens_cached"]
    written = plan["tokens_after"] - cached
    return {
        "input_tokens": 0,
        "cache_read_input_tokens": cached,
        "cache_creation_input_tokens": written,
        "output_tokens": 40,
    }


def time_of(messages):
    return START + len(messages) // 2 * SECONDS_PER_STEP


def prepare(session, messages):
    return session.prepare(body(messages, session), now=time_of(messages))


def step(session, messages):
    request = prepare(session, messages)
    session.observe(usage(session.plan), now=time_of(messages))
    return request


def play(session, messages, start=0, drain=True):
    """Takes a step for each round from `start` on, and returns the requests."""
    requests = []
    for end in range(2 * start + 1, len(messages) + 1, 2):
        requests.append(step(session, messages[:end]))
        if drain:
            session.drain()
    return requests


def summarise(request, job):
    return SUMMARY


def references(request):
    return re.findall(r'recall_history\(\{\\"ref\\":\\"([^\\]+)', json.dumps(request))


def recall(session, **arguments):
    result = session.run_tool({"type": "tool_use", "id": "call_recall", "name": "recall_history", "input": arguments})
    assert result["tool_use_id"] == "call_recall"
    return result["content"]


def without_markers(messages):
    """The messages as a provider's cache compares them."""
    blocks = ((m["role"], [{"type": "text", "text": c}] if isinstance(c := m["content"], str) else c) for m in messages)
    return [json.dumps([role, [{k: v for k, v in b.items() if k != "cache_control"} for b in c]]) for role, c in blocks]


def read_back(session, reference):
    """The pages of what a reference stands for."""
    pages, more = [], True
    while more:
        page, more = re.subn(
            r"\n\[Page \d+ of \d+\. Next: .*\]\Z", "", recall(session, ref=reference, page=len(pages) + 1)
        )
        pages.append(page)
    return pages
