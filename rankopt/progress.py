"""Where long work tells how far it has come."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock, get_ident

#: One short line at a time, at level INFO. The command line shows the latest on a terminal.
progress = logging.getLogger("rankopt.progress")

#: In a log, the least time between two lines of the same kind, in seconds.
LOG_INTERVAL = 0.5
ERASE_LINE = "\r\x1b[K"


class _Log(logging.Filter):
    """Writes out the lines of the threads that asked for a log, in place of whatever else would show them."""

    def __init__(self) -> None:
        super().__init__()
        self.lock, self.level_before = Lock(), logging.NOTSET
        #: By thread and kind of line: when the next is due.
        self.due: dict[int, dict[object, float]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if (due := self.due.get(get_ident())) is None:
            return record.levelno >= (self.level_before or logging.getLogger("rankopt").getEffectiveLevel())
        if (now := time.monotonic()) >= due.get(record.msg, now):
            due[record.msg] = now + LOG_INTERVAL
            print(ERASE_LINE * sys.stderr.isatty() + record.getMessage(), file=sys.stderr, flush=True)
        return False


_log = _Log()


@contextmanager
def logged(is_wanted: bool) -> Iterator[None]:
    """Within this, the calling thread's progress goes to stderr, line under line."""
    if not is_wanted or get_ident() in _log.due:
        yield
        return
    with _log.lock:
        if not _log.due:
            _log.level_before = progress.level
            progress.addFilter(_log)
            progress.setLevel(logging.INFO)
        _log.due[get_ident()] = {}
    try:
        yield
    finally:
        with _log.lock:
            del _log.due[get_ident()]
            if not _log.due:
                progress.setLevel(_log.level_before)
                progress.removeFilter(_log)
