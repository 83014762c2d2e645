"""A store in PostgreSQL, for fleets in which any worker may take a conversation's next step.

It needs `pip install 'ebbline[postgres]'`.
"""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

from ._engine.store import checked_id
from ._errors import EbblineError
from ._stores.connections import Connections, Pool
from ._stores.refusals import no_log, out_of_step
from ._stores.transactions import first_column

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
# An append is one statement, so the count and the records change together or not at all.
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


class PostgresStore:
    """Keeps logs and pages in three tables, which it creates on first use.

    `database` is a connection string, or a `psycopg_pool.ConnectionPool` that stays the caller's to close.
    The child of a fork opens connections of its own.
    """

    def __init__(self, database: str | Pool) -> None:
        if not (isinstance(database, str) or hasattr(database, "getconn")):
            raise EbblineError("invalid_option", "database", "it is neither a URL nor a pool", "Give one of them")
        if inspect.iscoroutinefunction(getattr(database, "getconn", None)):
            remedy = "Give a URL or a ConnectionPool. An AsyncSession calls the store on a thread"
            raise EbblineError("invalid_option", "database", "the pool is asynchronous", remedy)
        self._connections = Connections(database)
        self._has_tables = False

    def append(self, id: str, expected_seq: int, records: Sequence[str]) -> None:
        statement = _APPEND.format(claim=_ADVANCE if expected_seq else _START)
        values = {"id": checked_id(id), "seq": expected_seq, "count": len(records), "records": [*records]}
        if len(self._execute(statement, values)) != len(records):
            raise out_of_step(id, expected_seq)

    def read(self, id: str, after: int) -> list[str]:
        statement = "select record from ebbline_records where session = %s and seq > %s order by seq"
        return self._execute(statement, (checked_id(id), after))

    def put(self, id: str, key: str, text: str) -> None:
        if not self._execute(_PUT, (key, text.encode(), checked_id(id))):
            raise no_log(id)

    def get(self, id: str, key: str) -> str | None:
        bodies = self._execute("select body from ebbline_pages where session = %s and key = %s", (checked_id(id), key))
        return str(bodies[0], "utf-8") if bodies else None

    def delete(self, id: str) -> None:
        self._execute("delete from ebbline_sessions where id = %s", (checked_id(id),))

    def close(self) -> None:
        """Closes the connections that the store opened in this process."""
        self._connections.close()

    def _execute(self, statement: str, values: Any = None) -> list[Any]:
        if not self._has_tables:
            first_column(self._connections, _SCHEMA)
            self._has_tables = True
        return first_column(self._connections, statement, values)

    def list(self) -> list[str]:
        return self._execute("select id from ebbline_sessions order by id")
