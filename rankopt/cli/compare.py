"""``rankopt compare``."""

from dataclasses import replace
from pathlib import Path

from rankopt import comparison
from rankopt.cli.flags import MODEL, OUTPUT, READING, ModelFlags, OutputFlags, ReadingFlags
from rankopt.cli.terminal import showing_progress
from rankopt.output import comparison_text


def compare(
    source: Path,
    /,
    *,
    method: list[str] | None = None,
    time_limit: float | None = None,
    reading: ReadingFlags = READING,
    model: ModelFlags = MODEL,
    out: OutputFlags = OUTPUT,
) -> None:
    """Rank by several methods, side by side.

    Args:
        source: A CSV file, long or wide.
        method: A method to include. May be repeated. By default a few that suit the data.
        time_limit: In seconds, for each method.
    """
    format, options = out.checked_format(source), model.options()
    with showing_progress():
        result = comparison.compare(reading.read(source), method, time_limit=time_limit, **options)
    ties = [f"{name}: {note}" for name, ranking in result.rankings.items() for note in out.tie_notes(ranking)]
    result = replace(result, notes=(*result.notes, *ties))
    out.deliver(comparison_text(result, format, out.top), result.notes)
