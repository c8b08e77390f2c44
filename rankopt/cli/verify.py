"""``rankopt verify``."""

from pathlib import Path

from rankopt.checker import verification
from rankopt.cli.flags import SourcePath
from rankopt.cli.reading_flags import READING, ReadingFlags
from rankopt.cli.terminal import show, showing_progress
from rankopt.errors import InputError

DOES_NOT_HOLD = 1


def verify(source: SourcePath, certificate: Path, /, *, reading: ReadingFlags = READING) -> int:
    """Check a certificate against the votes, in exact arithmetic and with no solver. Exits with 1 if it does not hold.

    Args:
        source: The votes. Give the same flags for reading them as to rank.
        certificate: The file that rank --certificate wrote.
    """
    if reading.by is not None:
        raise InputError("A certificate is for one panel, so verify has no use for --by. Choose the panel with --only.")
    with showing_progress():
        result = verification.verify(reading.read(source)[None], certificate)
    show(f"{result}\n")
    return 0 if result else DOES_NOT_HOLD
