"""A PostgresStore whose rows are locked, whose server is silent, or whose connections others use too."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from psycopg_pool import AsyncConnectionPool, ConnectionPool

from ebbline import EbblineError
from ebbline.postgres import PostgresStore
from ebbline.testing import check_store


def test_more_locked_rows_than_connections_hold_up_no_other_session(postgres, postgres_store):
    ids = [f"stalled-{number}" for number in range(15)]
    for id in ids:
        postgres_store.append(id, 0, ["[]"])
    with ThreadPoolExecutor(len(ids)) as pool, psycopg.connect(postgres.url) as holder:
        holder.execute("select from ebbline_sessions for update")
        stalled = [pool.submit(postgres_store.append, id, 1, ["[]"]) for id in ids]
        time.sleep(0.3)
        postgres_store.append("free", 0, ["[]"])
        assert not any(append.done() for append in stalled)
    assert [append.exception() for append in stalled] == [None] * len(ids)
    assert {len(postgres_store.read(id, 0)) for id in ids} == {2}


@pytest.mark.parametrize("limit", ["lock_timeout", "statement_timeout"])
def test_the_callers_own_shorter_limit_ends_the_wait_for_a_lock(postgres, postgres_store, limit):
    postgres_store.append("run", 0, ["[]"])
    store = PostgresStore(f"{postgres.url}&options=-c{limit}%3D500")
    with psycopg.connect(postgres.url) as holder, pytest.raises(psycopg.errors.LockNotAvailable):
        holder.execute("lock ebbline_sessions")
        store.append("run", 1, ["[]"])
    store.append("run", 1, ["[]"])
    store.close()


def test_a_server_that_does_not_answer_fails_the_call_and_frees_its_connection(postgres, postgres_store, monkeypatch):
    with ConnectionPool(postgres.url, min_size=1) as pool:
        store = PostgresStore(pool)
        store.list()
        with pool.connection() as connection:
            backend = connection.info.backend_pid
        os.kill(backend, signal.SIGSTOP)
        try:
            with monkeypatch.context() as patch, pytest.raises(Exception, match="no answer"):
                patch.setattr("ebbline._stores.transactions._DEADLINE_SECONDS", 0.2)
                store.list()
            assert store.list() == []
        finally:
            os.kill(backend, signal.SIGCONT)


@pytest.mark.parametrize("autocommit", [True, False])
def test_nothing_is_left_on_a_connection_that_a_pooler_could_hand_to_another_client(postgres, autocommit):
    leftovers = """
    select name from pg_prepared_statements union all select name from pg_settings where source = 'session'
    union all select mode from pg_locks where locktype = 'advisory'
    """
    with ConnectionPool(postgres.url, min_size=1, kwargs={"autocommit": autocommit}) as pool:
        check_store(PostgresStore(pool))
        for _ in range(10):
            PostgresStore(pool).read("run", 0)
        with pool.connection() as connection:
            assert connection.execute(leftovers).fetchall() == []


def test_every_connection_of_a_pool_may_have_died_while_idle(postgres, postgres_store):
    with ConnectionPool(postgres.url, min_size=4) as pool:
        pool.wait()
        postgres.crash()
        postgres.start()
        PostgresStore(pool).append("run", 0, ["[]"])
    assert postgres_store.read("run", 0) == ["[]"]


def test_an_asynchronous_pool_is_refused_at_once(postgres):
    with pytest.raises(EbblineError, match="the pool is asynchronous"):
        PostgresStore(AsyncConnectionPool(postgres.url, open=False))
