"""``rankopt verify``."""

from dataclasses import replace
from pathlib import Path

from rankopt import verifying
from rankopt.checker import verification
from rankopt.cli.flags import SourcePath
from rankopt.cli.output_flags import OutputFlags
from rankopt.cli.reading_flags import READING, ReadingFlags
from rankopt.cli.terminal import show, showing_progress
from rankopt.errors import InputError
from rankopt.instances.readers.inputs import refuse_to_overwrite

DOES_NOT_HOLD = 1


def verify(source: SourcePath, certificate: Path, /, *, reading: ReadingFlags = READING) -> int:
    """Check a certificate in exact arithmetic, or repeat a decision. Exits with 1 if it does not hold.

    Args:
        source: The votes. For a certificate, give the same flags for reading them as to rank.
        certificate: What rank --certificate or select --record wrote. It has the options and the rules.
    """
    if (decision := verifying.decision_in(certificate)) is not None:
        with showing_progress():
            result = verifying.repeated(source, decision, reading.options())
        show(f"{result}\n")
        return 0 if result else DOES_NOT_HOLD
    refuse_several_panels(reading)
    with showing_progress():
        try:
            (data,) = reading.read(source).values()
        except InputError:  # the table may have served only for rules, whose costs and groups are in the certificate
            if reading.item_table is None or reading.owner is not None or reading.categories is not None:
                raise
            (data,) = replace(reading, item_table=None).read(source).values()
        result = verification.verify(data, certificate)
    show(f"{result}\n")
    return 0 if result else DOES_NOT_HOLD


def refuse_several_panels(reading: ReadingFlags) -> None:
    if reading.by is not None and reading.only is None:
        raise InputError("A certificate is for one panel. With --by, choose that with --only.")


def check_certificate_flag(path: Path, source: str, reading: ReadingFlags, out: OutputFlags, intervals: bool) -> None:
    """Refuse, before any work, what ``rank --certificate`` cannot do."""
    refuse_several_panels(reading)
    refuse_to_overwrite(path, *reading.files(source))
    if out.output is not None and out.output.resolve() == path.resolve():
        raise InputError("The ranking and its certificate need a file each.")
    if intervals:
        raise InputError("A certificate says nothing of --intervals. Ask for them in another run.")
