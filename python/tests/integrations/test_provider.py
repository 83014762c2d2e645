"""The loopback provider refuses what it should, so that "nothing was rejected" means something elsewhere."""

import asyncio

import pytest
from agents_by_hand import AnthropicAgent, ChatAgent, GeminiAgent, ResponsesAgent

AGENTS = [AnthropicAgent, ChatAgent, ResponsesAgent, GeminiAgent]
THINKING = {"model": "claude-opus-5-6"}


def after_three_steps(run, kind, **parameters):
    agent = kind(kind.connect(run.url), **parameters)
    for _ in range(3):
        asyncio.run(agent.step())
    return agent


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("kind", AGENTS)
def test_the_script_runs_to_its_end(provider, kind, stream):
    run = provider(64_000, calls=12)
    assert asyncio.run(kind(kind.connect(run.url), stream=stream).run()) == "Done with alpha."
    assert run.stats["tool_calls"] == 12
    assert run.stats["streamed"] == (12 if stream else 0)


@pytest.mark.parametrize(
    ("kind", "parameters", "wording"),
    [
        (AnthropicAgent, {}, "prompt is too long"),
        (ChatAgent, {}, "maximum context length is 4000"),
        (ChatAgent, {"model": "llama-3"}, "exceeds the available context size"),
        (ResponsesAgent, {}, "exceeds the context window"),
        (GeminiAgent, {}, "exceeds the maximum number of tokens allowed"),
    ],
)
def test_an_agent_that_never_compacts_overflows(provider, kind, parameters, wording):
    with pytest.raises(Exception, match=wording):
        asyncio.run(kind(kind.connect(provider(4000).url), **parameters).run())


@pytest.mark.parametrize(
    ("kind", "parameters", "lost", "wording"),
    [
        (AnthropicAgent, {}, slice(2, 3), "without `tool_result` blocks"),
        (AnthropicAgent, {}, slice(1, 2), "unexpected `tool_use_id`"),
        (AnthropicAgent, {}, slice(0, 1), "first message"),
        (AnthropicAgent, THINKING, slice(1, 3), "bound to a different conversation"),
        (ChatAgent, {}, slice(2, 3), "must be followed by tool messages"),
        (ChatAgent, {}, slice(1, 2), "must be a response to a preceeding message"),
        (ResponsesAgent, {}, slice(4, 5), "No tool output found"),
        (ResponsesAgent, {}, slice(3, 4), "No tool call found"),
        (ResponsesAgent, {}, slice(2, 5), "required following item"),
        (ResponsesAgent, {}, slice(1, 2), "required preceding item"),
        (GeminiAgent, {}, slice(0, 1), "function call turn comes immediately after"),
        (GeminiAgent, {}, slice(1, 2), "function response turn comes immediately after"),
        (GeminiAgent, {}, slice(2, 3), "number of function response parts"),
    ],
)
def test_a_careless_cut_is_rejected(provider, kind, parameters, lost, wording):
    run = provider(64_000)
    agent = after_three_steps(run, kind, **parameters)
    del agent.history[lost]
    with pytest.raises(Exception, match=wording):
        asyncio.run(agent.step())
    assert len(run.stats["rejected"]) == 1


@pytest.mark.parametrize(
    ("kind", "parameters", "cached"),
    [(AnthropicAgent, {}, False), (AnthropicAgent, {"cache_control": {"type": "ephemeral"}}, True)]
    + [(kind, {}, True) for kind in AGENTS[1:]],
)
def test_the_cache_is_read_only_while_the_prefix_stands(provider, kind, parameters, cached):
    run = provider(64_000, calls=15)
    agent = kind(kind.connect(run.url), **parameters)
    asyncio.run(agent.run())
    read = run.stats["cache_read_tokens"]
    assert (read > 0) == cached
    agent.history[0] = agent.user("Task alpha, please")
    agent.history.append(agent.user("Thanks"))
    asyncio.run(agent.step())
    assert run.stats["cache_read_tokens"] == read
