"""The URL of a database: telling it from a path, and showing it without its password."""

import os
import re
import sys
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_plus, urlsplit

from rankopt.errors import InputError

HIDDEN = "***"

_URL = re.compile(r"\s*[A-Za-z][\w+.:-]+://")
#: What is left of a URL after a slip, or after pathlib has had it; and a driver's own string of settings.
_BROKEN_URL = re.compile(r"^\s*[A-Za-z][\w+]+:/|^(?![A-Za-z]:[/\\])[^:]*:.*@|(password|passwd|pwd)\s*=", re.I | re.S)
_SQLITE = re.compile(r"(?P<scheme>sqlite(\+\w+)?):///(?P<file>[^?]*)(\?(?P<options>.*))?", re.I | re.S)
#: Stricter than SQLAlchemy, which may take a piece of an unescaped password for the host. A driver would print that.
_SERVER = re.compile(
    r"""(?P<scheme>[\w+]+)://
    ((?P<user>[^:/?]*)(:(?P<password>(?![^@]*\?\w+=)[^@]*))?@)?
    (?P<place>(\[[\w:.%]+\]|[\w.%-]*)(:[0-9]{1,5})?(/[^?@;&=]*)?)
    (\?(?P<options>[^@]*))?""",
    re.X | re.S,
)
_SECRET_OPTION = re.compile(r"pass|pwd|secret|token|key|credential|odbc_connect|dsn|conninfo", re.I)


def is_url(source: object) -> bool:
    """Whether this is meant as a URL, even a broken one: taken for a path, it would be shown whole."""
    if not isinstance(source, str | os.PathLike):
        return False
    text = str(source)
    return bool(_URL.match(text) or (_BROKEN_URL.search(text) and not os.path.exists(text)))


def url_of(source: Any) -> str | None:
    """The URL behind a text or one of SQLAlchemy's objects, password and all; None for any other source."""
    if is_url(source):
        return str(source).strip()
    sqlalchemy = sys.modules.get("sqlalchemy")  # whoever holds one of its objects has imported it
    if sqlalchemy is None or not isinstance(source, sqlalchemy.URL | sqlalchemy.Engine | sqlalchemy.Connection):
        return None
    url = source if isinstance(source, sqlalchemy.URL) else source.engine.url
    return str(url.render_as_string(hide_password=False))


def check(url: str) -> None:
    """Refuse a URL in which the password cannot be told from the rest."""
    if re.match(r"(https?|s?ftps?|s3|gs|file)://", url, re.I):
        raise InputError("This is not the URL of a database. For a file, give its path on this machine.")
    if url.lower().startswith("sqlite"):
        if sqlite_file(url) is None:
            raise InputError("Name a SQLite file as in sqlite:///site.db, or sqlite:////srv/site.db for a full path.")
    elif not _SERVER.fullmatch(url):
        raise InputError(
            "This is no file, and no URL of the form postgresql://user:password@host:5432/database. "
            "In a password or an option, write @ as %40, ? as %3F, & as %26 and % as %25."
        )


def shown(source: object) -> str:
    """A path as it is; a URL without its password and its options; of a broken URL, only the scheme."""
    if (url := url_of(source)) is None:
        return str(source)
    if parts := _SQLITE.fullmatch(url):
        return f"{parts['scheme']}:///{parts['file']}"
    if parts := _SERVER.fullmatch(url):
        user = "" if parts["user"] is None else f"{parts['user']}{f':{HIDDEN}' * (parts['password'] is not None)}@"
        return f"{parts['scheme']}://{user}{parts['place']}"
    return (scheme[0] if (scheme := re.match(r"[\w+]+://", url)) else "") + HIDDEN


def short_name(source: object) -> str:
    """A name for readers elsewhere: a file without its folders, a server's database without the account."""
    if (file := local_file(source)) is not None:
        return file.name
    return re.sub(r"(?<=://).*@", "", shown(source))


def local_file(source: object) -> Path | None:
    """The file that holds the votes, unless a server does."""
    return Path(str(source)) if (url := url_of(source)) is None else sqlite_file(url) or _duckdb_file(url)


def _duckdb_file(url: str) -> Path | None:
    """None for a database in memory, or in a cloud, whose name begins as in "md:"."""
    parts = re.fullmatch(r"duckdb(?:\+\w+)?:///([^?]+)(?:\?.*)?", url, re.I | re.S)
    return None if parts is None or re.match(r":|\w{2,}:", parts[1]) else Path(unquote(parts[1]))


def sqlite_file(url: str) -> Path | None:
    """The file that a SQLite URL names; None for a database in memory, and for any other URL."""
    if not (parts := _SQLITE.fullmatch(url)):
        return None
    name, options = unquote(parts["file"]), parts["options"] or ""
    if name.startswith("file:") and "uri=" in options:
        name = unquote(urlsplit(name).path)
    return None if name in ("", ":memory:") or "mode=memory" in options else Path(name)


def without_passwords(message: str, url: str) -> str:
    """A message from a driver, which may repeat whatever it was given."""
    for secret in sorted(_secrets(url), key=len, reverse=True):
        # Cut out of other words, a very short password would garble the message and give itself away.
        pattern = re.escape(secret) if len(secret) > 4 else rf"(?<!\w){re.escape(secret)}(?!\w)"
        message = re.sub(pattern, HIDDEN, message)
    return message


def _secrets(url: str) -> set[str]:
    """Each password as typed, as decoded, and as Python would print it."""
    parts = _SERVER.fullmatch(url)
    found = [parts["password"] or ""] if parts else []
    is_past_secret = False
    for option in url.partition("?")[2].split("&"):
        name, _, value = option.partition("=")
        if is_past_secret:  # after an unescaped &, the rest of a password is reported as an unknown option
            found += [f'"{name}"', f"'{name}'"]
        if _SECRET_OPTION.search(unquote_plus(name)):
            is_past_secret = True
            found += [value, *re.findall(r"(?i)(?:pwd|password)\s*=\s*([^;\s]+)", unquote_plus(value))]
    decoded = {form for secret in found for form in (secret, unquote(secret), unquote_plus(secret))}
    return {form for secret in decoded for form in (secret, repr(secret)[1:-1]) if secret.strip()}
