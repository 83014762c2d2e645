import gc
import weakref

import pytest

from ebbline import EbblineError, MemoryStore, Session
from ebbline.integrations import SessionPool


def pool_of(max_sessions):
    store = MemoryStore()
    return SessionPool(lambda id: Session(id=id, store=store, format="anthropic"), max_sessions=max_sessions)


def test_only_the_sessions_that_were_used_last_stay_in_memory():
    pool = pool_of(2)
    held = {id: weakref.ref(pool.get(id)) for id in "abac"}
    gc.collect()
    assert [id for id, session in held.items() if session()] == ["a", "c"]


def test_a_session_that_is_evicted_while_in_use_is_not_opened_twice():
    pool = pool_of(1)
    in_use = pool.get("a")
    pool.get("b")
    assert pool.get("a") is in_use


def test_a_deleted_session_is_opened_anew():
    pool = pool_of(2)
    deleted = pool.get("a")
    deleted.delete()
    assert pool.get("a").history() == []


def test_a_session_with_another_id_is_refused():
    with pytest.raises(EbblineError, match=r"Return Session\(id=id\)"):
        SessionPool(lambda id: Session()).get("a")


@pytest.mark.parametrize("count", [0, -1, "many"])
def test_a_bad_limit_is_refused(count):
    with pytest.raises(EbblineError, match="max_sessions"):
        pool_of(count)
