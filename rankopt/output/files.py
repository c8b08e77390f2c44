"""Writing a file: in which format, and so that a failure loses nothing."""

from pathlib import Path
from typing import get_args

from rankopt.errors import InputError
from rankopt.models.options import one_of
from rankopt.output.formats import Format
from rankopt.replacing import replace_file as replace_file

EXTENSIONS: dict[str, Format] = {".csv": "csv", ".json": "json", ".txt": "table", ".xlsx": "xlsx"}


def format_of(path: Path, format: Format | None) -> Format:
    """The format that was asked for, or else the one that the extension names."""
    one_of(format, "format", get_args(Format))
    if format is None and path.suffix.lower() not in EXTENSIONS:
        raise InputError(f"{path}: End the name in .csv, .xlsx, .json or .txt, or choose a format with --format.")
    return format or EXTENSIONS[path.suffix.lower()]
