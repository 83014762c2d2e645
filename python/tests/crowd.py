"""Holds 1,000 live sessions, drops them, and does so four times. Prints the peak memory before and after each time."""

import asyncio
import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

from conversation import history, prepare, step, time_of, usage
from ebbline import AsyncSession, Session

SESSIONS = 1000
ROUNDS = history(10)[1:]


def messages_of(number):
    return history(0, task=f"Task {number}") + ROUNDS


def with_threads():
    def converse(number):
        session = Session(format="anthropic")
        for end in (11, 21):
            step(session, messages_of(number)[:end])
        return session

    with ThreadPoolExecutor(4) as pool:
        sessions = [*pool.map(converse, range(SESSIONS))]
    assert all(session.history() == messages_of(number) for number, session in enumerate(sessions))


async def with_asyncio():
    async def converse(number):
        session = AsyncSession(format="anthropic")
        for end in (11, 21):
            messages = messages_of(number)[:end]
            await prepare(session, messages)
            await asyncio.sleep(0)
            await session.observe(usage(session.plan), now=time_of(messages))
        return session

    for number, session in enumerate(await asyncio.gather(*map(converse, range(SESSIONS)))):
        assert await session.history() == messages_of(number)


def peaks(runtime):
    found = [resource.getrusage(resource.RUSAGE_SELF).ru_maxrss]
    for _ in range(4):
        with_threads() if runtime == "threads" else asyncio.run(with_asyncio())
        found.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return found


# A program inherits the peak of the one that started it, and a fork does not.
with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as fork:
    print(*fork.submit(peaks, sys.argv[1]).result())
