"""Keeping a query from writing, and leaving the connection as it was found. Nothing here commits."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from sqlalchemy import Connection, Dialect

from rankopt.errors import InputError, quoted

ONLY_READS = "rankopt only reads: the query must be one SELECT that changes nothing."

#: MySQL runs what stands in a comment that begins with /*! or /*M!.
_SELECT = re.compile(r"(?:[\s(]|--[^\n]*|/\*(?!M?!).*?\*/)*+(select|with|values|table)\b", re.I | re.S)
#: These refuse a second statement before they run the first. Others would run "SELECT 1; COMMIT; DELETE ...".
_TAKE_ONE_STATEMENT = ("pysqlite", "psycopg")
_MYSQL = ("mysql", "mariadb")
_WRITES_A_FILE = re.compile(r"\b(outfile|dumpfile)\b", re.I)
_MAY_WRITE = re.compile(
    r"\b(insert|update|delete|merge|into|create|alter|drop|truncate|grant|revoke|exec|execute|call|commit)\b", re.I
)


def checked_query(query: str, dialect: Dialect) -> str:
    """The query without its last semicolon. What a read-only transaction would not stop is refused here."""
    query = query.removeprefix("\ufeff").rstrip("; \t\r\n")
    if not _SELECT.match(query) or "\0" in query:
        raise InputError(ONLY_READS)
    if ";" in query and dialect.driver not in _TAKE_ONE_STATEMENT:
        raise InputError(f"{ONLY_READS} With the driver {dialect.driver}, it may hold no semicolon.")
    doubtful = _WRITES_A_FILE if dialect.name in _MYSQL else _MAY_WRITE
    if dialect.name not in ("sqlite", "postgresql") and (word := doubtful.search(query)):
        raise InputError(f"{ONLY_READS} On {dialect.name}, it may not hold the word {quoted(word[0])}.")
    return query


def is_refused_write(message: str) -> bool:
    """Whether this is how a database says that a query tried to write, or held several statements."""
    return bool(
        re.search(
            r"write a readonly|read.only transaction|one statement at a time|multiple commands|data-modifying"
            r"|INTO is not allowed|cannot specify INTO",
            message,
            re.I,
        )
    )


@contextmanager
def read_only(connection: Connection) -> Iterator[None]:
    """A transaction that the caller has open stays open, with its changes, and can write again afterwards."""
    name, was_open = connection.dialect.name, connection.in_transaction()
    if name in _MYSQL and was_open:  # starting another would commit it
        raise InputError("MySQL cannot make an open transaction read-only. End it first, or give the Engine.")
    driver: Any = connection.connection.dbapi_connection

    def run(statement: str) -> Any:
        """Past SQLAlchemy, where the caller's options might wrap the statement in a cursor on the server."""
        if connection.invalidated:  # the connection is lost, and nothing is left to restore
            return None
        with closing(driver.cursor()) as cursor:
            cursor.execute(statement)
            return cursor.fetchone() if cursor.description else None

    def restore_autocommit() -> None:
        if not connection.invalidated:
            driver.rollback()
            driver.autocommit = True

    with ExitStack() as undo:
        if not was_open:
            undo.callback(connection.rollback)
        if name == "sqlite":
            undo.callback(run, f"PRAGMA query_only = {int(run('PRAGMA query_only')[0])}")
            run("PRAGMA query_only = 1")
        elif name == "postgresql":
            if driver.autocommit:  # a cursor on the server lives in a transaction
                driver.autocommit = False
                undo.callback(restore_autocommit)
            run("SAVEPOINT rankopt")
            undo.callback(run, "RELEASE SAVEPOINT rankopt")
            undo.callback(run, "ROLLBACK TO SAVEPOINT rankopt")
            run("SET TRANSACTION READ ONLY")
        elif name in _MYSQL:
            run("START TRANSACTION READ ONLY")
            undo.callback(run, "ROLLBACK")
        yield
