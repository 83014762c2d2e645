"""A store in PostgreSQL, for fleets in which any worker may take a conversation's next step.

It needs `pip install 'ebbline[postgres]'`.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol

import psycopg
from psycopg.rows import tuple_row

from ._errors import EbblineError
from ._stores.interface import no_log, out_of_step

__all__ = ["PostgresStore"]

# The lock keeps two workers that start together from both creating the tables.
_SCHEMA = """
do $$ begin
  if to_regclass('ebbline_pages') is null then
    perform pg_advisory_xact_lock(hashtext('ebbline_schema'));
    create table if not exists ebbline_sessions (id text primary key, records bigint not null);
    create table if not exists ebbline_records (
      session text references ebbline_sessions on delete cascade, seq bigint, record text, primary key (session, seq)
    );
    create table if not exists ebbline_pages (
      session text references ebbline_sessions on delete cascade, key text, body bytea, primary key (session, key)
    );
  end if;
end $$
"""
_START = "insert into ebbline_sessions values (%(id)s, %(count)s) on conflict do nothing"
_ADVANCE = "update ebbline_sessions set records = records + %(count)s where id = %(id)s and records = %(seq)s"
# One statement, so the count and the records change together or not at all.
_APPEND = """
with won as ({claim} returning id)
insert into ebbline_records
select id, %(seq)s + number, record from won, unnest(%(records)b::text[]) with ordinality as new (record, number)
returning seq
"""
_PUT = """
insert into ebbline_pages select id, %s, %s from ebbline_sessions where id = %s for key share
on conflict (session, key) do update set body = excluded.body
returning key
"""


class _Pool(Protocol):
    def connection(self) -> AbstractContextManager[psycopg.Connection[Any]]: ...


class _OneConnection:
    """A pool of one, which connects when it is first used and again after the connection is lost."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._lock = threading.Lock()
        self._connection: psycopg.Connection[Any] | None = None

    @contextmanager
    def connection(self) -> Iterator[psycopg.Connection[Any]]:
        with self._lock:
            if self._connection is None or self._connection.closed:
                self._connection = psycopg.connect(self._url, autocommit=True, client_encoding="utf8")
            yield self._connection

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()


class PostgresStore:
    """Keeps logs and pages in three tables, which it creates on first use.

    `database` is a connection string, or a `psycopg_pool.ConnectionPool` that stays the caller's to close.
    """

    def __init__(self, database: str | _Pool) -> None:
        if not (isinstance(database, str) or hasattr(database, "getconn")):
            raise EbblineError("invalid_option", "database", "it is neither a URL nor a pool", "Give one of them")
        self._pool = _OneConnection(database) if isinstance(database, str) else database
        self._has_tables = False

    def append(self, id: str, expected_seq: int, records: Sequence[str]) -> None:
        statement = _APPEND.format(claim=_ADVANCE if expected_seq else _START)
        values = {"id": id, "seq": expected_seq, "count": len(records), "records": [*records]}
        # Not repeated after a lost connection: it may have been committed.
        if len(self._execute(statement, values)) != len(records):
            raise out_of_step(id, expected_seq)

    def read(self, id: str, after: int) -> list[str]:
        return self._query("select record from ebbline_records where session = %s and seq > %s order by seq", id, after)

    def put(self, id: str, key: str, text: str) -> None:
        if not self._query(_PUT, key, text.encode(), id):
            raise no_log(id)

    def get(self, id: str, key: str) -> str | None:
        bodies = self._query("select body from ebbline_pages where session = %s and key = %s", id, key)
        return str(bodies[0], "utf-8") if bodies else None

    def delete(self, id: str) -> None:
        self._query("delete from ebbline_sessions where id = %s returning id", id)

    def close(self) -> None:
        """Closes the store's own connection."""
        if isinstance(self._pool, _OneConnection):
            self._pool.close()

    def _query(self, statement: str, *values: Any) -> list[Any]:
        """For a statement that is safe to repeat: a connection that died while it was idle costs no error."""
        try:
            return self._execute(statement, values)
        except psycopg.OperationalError:
            return self._execute(statement, values)

    def _execute(self, statement: str, values: Any) -> list[Any]:
        """The first column of the result."""
        if not self._has_tables:
            with self._pool.connection() as connection:
                connection.execute(_SCHEMA)
            self._has_tables = True
        with self._pool.connection() as connection, connection.cursor(binary=True, row_factory=tuple_row) as cursor:
            return [row[0] for row in cursor.execute(statement, values)]

    def list(self) -> list[str]:
        return self._query("select id from ebbline_sessions order by id")
