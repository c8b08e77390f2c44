"""A table or a query's result, streamed from a database through SQLAlchemy."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import Any

import pandas as pd
import sqlalchemy as sa

from rankopt.errors import InputError, RankoptError, install_command, listed, missing_extra, quoted
from rankopt.instances.readers import addresses, names
from rankopt.instances.readers.formats import chunks
from rankopt.instances.readers.formats.read_only import ONLY_READS, checked_query, is_refused_write, read_only
from rankopt.instances.readers.options import Asked
from rankopt.progress import progress

#: So many cells are held as Python objects at a time.
CHUNK_CELLS = 100_000

#: For a URL that names no driver: the drivers to try, each with its module.
_DRIVERS = {
    "postgresql": {"psycopg": "psycopg", "psycopg2": "psycopg2"},
    "mysql": {"pymysql": "pymysql", "mysqldb": "MySQLdb"},
    "mariadb": {"pymysql": "pymysql", "mysqldb": "MySQLdb"},
}
_DRIVER_PACKAGES = {"pymysql": "pymysql", "mysqldb": "mysqlclient", "psycopg2": "psycopg2-binary"}
_SQLITE_OPTIONS = ("timeout", "uri", "mode", "immutable", "cache", "nolock", "vfs", "check_same_thread")
#: With no parameters, a driver leaves % and : alone.
_AS_TYPED = {"no_parameters": True, "stream_results": True}


def table_of(source: Any, url: str, asked: Asked) -> pd.DataFrame:
    """The rows of ``table`` or of ``query``. ``source`` is a URL, an Engine or a Connection."""
    try:
        return _fetched(source, url, asked)
    except MemoryError:
        raise
    except RankoptError as error:
        failure = type(error)(*error.args)
    except Exception as error:  # for a bad option, a driver may raise anything
        failure = InputError(_complaint(error, url))
    raise failure  # out here it has no context, in which a driver's error could carry the password


def _fetched(source: Any, url: str, asked: Asked) -> pd.DataFrame:
    name, query = asked.take("table"), asked.take("query")
    if name is not None and query is not None:
        raise InputError("Give --table or --query, not both.")
    if not all(isinstance(given, str | None) for given in (name, query)):
        raise InputError("The table's name and the query are given as text.")
    with _connected(source, url) as connection:
        statement = None if query is None else checked_query(query, connection.dialect)
        with read_only(connection):
            statement = statement or _select(connection, name, asked)
            with connection.exec_driver_sql(statement, execution_options=_AS_TYPED) as result:
                header = [str(column).strip() for column in result.keys()]  # noqa: SIM118
                table = chunks.table_of(header, _chunks(result, len(header), addresses.short_name(url)))
    asked.remark("from the query" if name is None else f"from the table {quoted(name)}")
    return table


def _chunks(result: sa.CursorResult[Any], columns: int, name: str) -> Iterator[Sequence[Any]]:
    rows = 0
    while chunk := result.fetchmany(max(1, CHUNK_CELLS // max(1, columns))):
        rows += len(chunk)
        progress.info("Reading row %s of %s", f"{rows:,}", name)
        yield chunk


@contextmanager
def _connected(source: Any, url: str) -> Iterator[sa.Connection]:
    if isinstance(source, sa.Connection):
        yield source
        return
    is_theirs = isinstance(source, sa.Engine)
    file = addresses.local_file(url)
    # Connecting would create the file. An Engine with a connection at hand has found its own, from whatever folder.
    has_connected = is_theirs and isinstance(source.pool, sa.QueuePool) and source.pool.checkedin()
    if file is not None and not has_connected and not os.path.isfile(file):
        raise InputError(f"There is no file {quoted(file)}.")
    with (source if is_theirs else _engine(url)).connect() as connection:
        yield connection


def _engine(text: str) -> sa.Engine:
    """An engine that keeps no connection open."""
    url = sa.make_url(text)
    kind, _, driver = url.drivername.lower().partition("+")
    kind = "postgresql" if kind == "postgres" else kind  # hosting services hand out this name, which SQLAlchemy lacks
    if not driver and (drivers := _DRIVERS.get(kind)):
        driver = next((name for name, module in drivers.items() if find_spec(module)), next(iter(drivers)))
    url = url.set(drivername=f"{kind}+{driver}" if driver else kind)
    if (file := addresses.sqlite_file(text)) is not None:
        if set(url.query) - set(_SQLITE_OPTIONS):
            raise InputError(f"The options of a SQLite URL are {listed(_SQLITE_OPTIONS)}.")
        url = url.set(database=file.absolute().as_uri()).update_query_dict({"uri": "true", "mode": "ro"})
    try:
        if url.get_dialect().is_async:
            raise InputError(f"The driver {driver} is asynchronous. Leave +{driver} out of the URL.")
        return sa.create_engine(url, poolclass=sa.NullPool)
    except sa.exc.NoSuchModuleError:
        raise InputError(
            f"SQLAlchemy knows no database {quoted(url.drivername)}. "
            "It has sqlite, postgresql, mysql, mariadb, mssql and oracle; others need a package of their own."
        ) from None
    except ImportError as error:
        if driver == "psycopg":
            raise missing_extra("PostgreSQL", "postgres") from None
        advice = f" Run: {install_command([_DRIVER_PACKAGES[driver]])}" if driver in _DRIVER_PACKAGES else ""
        raise InputError(
            f"The driver for this database, {quoted(error.name or driver)}, is not installed.{advice}"
        ) from None


def _select(connection: sa.Connection, name: str | None, asked: Asked) -> str:
    """The statement that reads a table. A column to ignore keeps its place, but its cells stay on the server."""
    preparer = connection.dialect.identifier_preparer
    doubles_percent = "%%" in preparer.quote_identifier("%")  # for the sake of parameters, and we pass none

    def quote(word: str) -> str:
        stored = connection.dialect.denormalize_name(word) if connection.dialect.requires_name_normalize else word
        return preparer.quote_identifier(stored).replace("%%" if doubles_percent else "%", "%")

    table = ".".join(map(quote, _found(sa.inspect(connection), name)))
    if "ignore" not in asked:
        return f"SELECT * FROM {table}"
    with connection.exec_driver_sql(f"SELECT * FROM {table} WHERE 1 = 0", execution_options=_AS_TYPED) as empty:
        columns = list(empty.keys())
    header = pd.Index([column.strip() for column in columns], dtype=object)
    ignored = [names.named(header, each, "ignore") for each in asked.take_list("ignore")]
    return f"SELECT {', '.join('NULL AS ' * (each.strip() in ignored) + quote(each) for each in columns)} FROM {table}"


def _found(inspector: sa.Inspector, name: str | None) -> tuple[str, ...]:
    """The table, after its schema if the name has one. A dot is first taken as a part of the table's own name."""
    known: list[tuple[str, ...]] = [(table,) for table in _tables(inspector, None)]
    if name is not None and (name,) not in known:
        schemas = [schema for schema in inspector.get_schema_names() if name.lower().startswith(f"{schema.lower()}.")]
        known = [(schema, table) for schema in schemas for table in _tables(inspector, schema)] + known
    for spelling in (str, str.casefold) if name is not None else ():
        if len(fitting := [parts for parts in known if spelling(".".join(parts)) == spelling(str(name))]) == 1:
            return fitting[0]
    problem = "Name the votes with --table or --query." if name is None else f"There is no table {quoted(name)}."
    if not known:
        others = [schema for schema in inspector.get_schema_names() if schema != "information_schema"]
        known = [(schema, table) for schema in others[:20] for table in _tables(inspector, schema)]
    tables = f"The tables are {listed(map('.'.join, known), 30)}." if known else "The database has no tables."
    raise InputError(f"{problem} {tables}")


def _tables(inspector: sa.Inspector, schema: str | None) -> list[str]:
    """Tables and views of every sort that the database has."""
    found: set[str] = set()
    for sort in ("table", "view", "materialized_view", "foreign_table"):
        with suppress(NotImplementedError):
            found.update(lister(schema) if (lister := getattr(inspector, f"get_{sort}_names", None)) else ())
    with suppress(NotImplementedError):
        found.update([] if schema else inspector.get_temp_table_names() + inspector.get_temp_view_names())
    return sorted(found)


def _complaint(error: Exception, url: str) -> str:
    """The driver's own first line. SQLAlchemy's would add the statement and a link."""
    cause = getattr(error, "orig", None) or error
    is_numbered = len(cause.args) == 2 and isinstance(cause.args[0], int)  # MySQL's (number, text)
    lines = addresses.without_passwords(str(cause.args[1] if is_numbered else cause), url).strip().splitlines()
    said = " ".join(lines[0].split())[:300].rstrip(".") if lines else type(cause).__name__
    return f"{ONLY_READS} The database says: {said}." if is_refused_write(said) else f"The database says: {said}."
