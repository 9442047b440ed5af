"""Connections and transactions, the same on SQLite and PostgreSQL."""

import threading
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from pydantic import BaseModel
from sqlalchemy import URL, Connection, Executable, Table, create_engine, event, exc, make_url, text

from revsweep.contracts.failures import Fault, Reason
from revsweep.store.migrations import migrate

M = TypeVar("M", bound=BaseModel)
Row = Mapping[str, Any]
# A frozen worker must not keep its row locks.
_POSTGRES_OPTIONS = "-c idle_in_transaction_session_timeout=8000"
_POOL = {"pool_size": 8, "max_overflow": 24, "hide_parameters": True}
# Errors that no retry ends: a missing table or right, a limit, a damaged file. By SQLSTATE class, and SQLite's name.
_LASTING = ("0A", "3F", "42", "54", "XX", "SQLITE_ERROR", "SQLITE_READONLY", "SQLITE_CORRUPT", "SQLITE_NOTADB")


class Database:
    def __init__(self, home: Path, url: str | None = None) -> None:
        self._url = _parse(url) if url else URL.create("sqlite", database=str(home / "revsweep.db"))
        self._sqlite = self._url.get_backend_name() == "sqlite"
        # SQLite has one writer. Threads queue here, which is quicker than its own sleep-and-retry.
        self._writer: AbstractContextManager[Any] = threading.Lock() if self._sqlite else nullcontext()
        if self._sqlite:
            self._engine = create_engine(self._url, connect_args={"timeout": 30, "isolation_level": None}, **_POOL)
            event.listen(self._engine, "connect", _tune_sqlite)
        else:
            given = self._url.query
            options = f"{_POSTGRES_OPTIONS} {given.get('options', '')}"
            arguments = {"connect_timeout": given.get("connect_timeout", 10), "options": options}
            try:
                self._engine = create_engine(self._url, connect_args=arguments, pool_pre_ping=True, **_POOL)
            except ImportError:
                raise Fault(Reason.MISCONFIGURED, "PostgreSQL needs revsweep's `postgres` extra. Install it.") from None
        try:
            with FileLock(home / "store.lock"), self.write() as connection:
                migrate(connection)
        except Fault:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except (exc.IntegrityError, exc.DataError):
            raise
        except (exc.DBAPIError, exc.TimeoutError) as error:
            original = getattr(error, "orig", error)
            cause = str(original).partition("\n")[0]
            place = self._url.set(query={}).render_as_string(hide_password=True)
            message = f"The store at {place} cannot be used: {cause}. Check the database, then run again."
            raise Fault(Reason.MISCONFIGURED if _lasts(original) else Reason.STORE_UNAVAILABLE, message) from None

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._writer, self.read() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def now(self, connection: Connection) -> float:
        """The database's clock, which every worker agrees on."""
        if self._sqlite:
            return time.time()
        return float(connection.execute(text("SELECT extract(epoch FROM clock_timestamp())")).scalar_one())

    def put(self, connection: Connection, table: Table, rows: Row | Sequence[Row]) -> None:
        """Insert whole rows, replacing those that exist."""
        if rows:
            connection.execute(_insert(self._engine.dialect.name, table, replace=True), rows)

    def add(self, connection: Connection, table: Table, rows: Row | Sequence[Row]) -> int:
        """Insert rows, leaving those that exist. For a single row, returns 1 if it is new."""
        if not rows:
            return 0
        return connection.execute(_insert(self._engine.dialect.name, table, replace=False), rows).rowcount


def pack(value: BaseModel) -> bytes:
    return zlib.compress(value.model_dump_json().encode(), 1)


def unpack(model: type[M], body: bytes) -> M:
    return model.model_validate_json(zlib.decompress(body))


@cache
def _insert(dialect: str, table: Table, *, replace: bool) -> Executable:
    insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    others = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
    statement: Executable = (
        insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=others)
        if replace
        else insert.on_conflict_do_nothing().execution_options(preserve_rowcount=True)
    )
    return statement


def _lasts(error: object) -> bool:
    code: str = getattr(error, "sqlstate", None) or getattr(error, "sqlite_errorname", "")
    return code.startswith(_LASTING)


def _parse(url: str) -> URL:
    advice = "REVSWEEP_DATABASE_URL must look like postgresql://user:password@host/database. Unset it for SQLite."
    try:
        parsed = make_url(url)
    except (exc.ArgumentError, ValueError):
        raise Fault(Reason.MISCONFIGURED, advice) from None
    backend = parsed.get_backend_name().lower()
    if backend in ("postgres", "postgresql"):
        # The rest of such a password would be taken for the host, and shown in messages.
        if parsed.password is not None and url.split(":", 2)[2].count("@") > 1:
            raise Fault(Reason.MISCONFIGURED, "REVSWEEP_DATABASE_URL has a stray @. In a password, write it as %40.")
        return parsed.set(drivername="postgresql+psycopg")
    if backend == "sqlite" and parsed.database not in (None, "", ":memory:"):
        return parsed.set(drivername="sqlite")
    raise Fault(Reason.MISCONFIGURED, advice)


def _tune_sqlite(connection: Any, _: object) -> None:
    connection.execute("PRAGMA journal_mode=WAL")
    # Survives any crash of a process. After a power cut the last commits may be redone, which is safe.
    connection.execute("PRAGMA synchronous=NORMAL")
