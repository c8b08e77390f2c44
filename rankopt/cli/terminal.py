"""Results go to stdout; notes, errors and progress go to stderr."""

import logging
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import PurePath

from rankopt.errors import InputError, quoted
from rankopt.instances.readers import addresses
from rankopt.output.text import printable
from rankopt.progress import ERASE_LINE, progress

#: The least time between two lines of progress, in seconds.
PROGRESS_INTERVAL = 0.1


def say(message: str) -> None:
    """One line on stderr."""
    print(printable(message), file=sys.stderr)


def without_urls(message: str, arguments: Iterable[str]) -> str:
    """A URL that was typed in the wrong place comes back in the error, and its password must not."""
    for argument in arguments:
        value = argument.partition("=")[2] if argument.startswith("-") else argument
        if addresses.is_url(value) and addresses.shown(value) != value:
            for text in (value, str(PurePath(value))):
                for form in (text, repr(text)[1:-1], quoted(text)[1:-1]):
                    message = message.replace(form, addresses.shown(value))
    return message


def say_note(note: str) -> None:
    """A note that is a warning says so itself."""
    say(note if note.startswith("Warning: ") else f"Note: {note}")


def show(result: str) -> None:
    """A result on stdout: in UTF-8 for a file or a pipe, and free of control characters for a terminal."""
    if not hasattr(sys.stdout, "buffer"):  # as in a notebook
        sys.stdout.write(result)
        return
    if sys.stdout.isatty():
        data = "\n".join(map(printable, result.split("\n"))).encode(sys.stdout.encoding, "backslashreplace")
    else:
        data = result.encode()
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"The result cannot be written: {error.strerror}.") from None


class _LatestLine(logging.Handler):
    """Writes each line over the one before."""

    due = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        if (now := time.monotonic()) >= self.due:
            self.due = now + PROGRESS_INTERVAL
            line = printable(record.getMessage())[: shutil.get_terminal_size().columns - 1]
            print(ERASE_LINE + line, end="", file=sys.stderr, flush=True)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Keep the latest line of progress on a terminal, and erase it at the end."""
    if not sys.stderr.isatty():
        yield
        return
    handler, level = _LatestLine(), progress.level
    progress.addHandler(handler)
    progress.setLevel(logging.INFO)
    try:
        yield
    finally:
        progress.removeHandler(handler)
        progress.setLevel(level)
        print(ERASE_LINE, end="", file=sys.stderr, flush=True)
