"""What must hold of every integration after the scripted agent's 200 tool calls."""

import pytest

windows = pytest.mark.parametrize("window", [8_000, 64_000])
streaming = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def check_long_run(run, answer, events, *, stream):
    stats = run.stats
    cached = stats["cache_read_tokens"] / stats["input_tokens"]
    print(f"{stats['requests']} requests, {stats['jobs']} jobs, peak {stats['peak_tokens']}, cache reads {cached:.1%}")
    assert stats["rejected"] == []
    assert stats["tool_calls"] == 200
    assert answer.startswith("Done with alpha. Recalled alpha/")
    turns = stats["requests"] - stats["jobs"]
    assert stats["streamed"] == (turns if stream else 0)
    assert len(of_type(events, "usage")) == turns
    assert of_type(events, "branch") == []
    if run.window == 64_000:
        assert cached >= 0.8


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]
