"""The files that hold a command's input must outlive the command."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from rankopt.errors import InputError
from rankopt.instances.readers import addresses

#: A database keeps its latest changes in files beside its own.
_BESIDE_A_DATABASE = ("", "-wal", "-shm", "-journal", ".wal")


def refuse_to_overwrite(output: str | os.PathLike[str], *sources: object) -> None:
    """A source is a path, a folder of lists, a database's URL, or ``"-"``. Anything else is passed over."""
    if addresses.is_url(output):
        raise InputError("A result goes to a file, not to a database.")
    if not os.path.isfile(output):
        return
    for source in sources:
        if any(os.path.samestat(os.stat(output), held) for held in _files_of(source)):
            raise InputError(f"{output} holds the votes, or other input. Write the result to another file.")


def _files_of(source: object) -> list[os.stat_result]:
    if not isinstance(source, str | os.PathLike) or (file := addresses.local_file(source)) is None:
        return []
    if str(source) == "-":
        with suppress(OSError, ValueError):  # it may be closed, or no real file
            return [os.fstat(sys.stdin.fileno())]
        return []
    endings = _BESIDE_A_DATABASE if addresses.is_url(source) else ("",)
    files = file.iterdir() if os.path.isdir(file) else (Path(os.path.realpath(file) + ending) for ending in endings)
    return [os.stat(each) for each in files if os.path.isfile(each)]
