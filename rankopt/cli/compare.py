"""``rankopt compare``."""

from dataclasses import replace
from typing import Any

from rankopt import comparing
from rankopt.cli.flags import SourcePath
from rankopt.cli.model_flags import MODEL, ModelFlags
from rankopt.cli.output_flags import OUTPUT, OutputFlags
from rankopt.cli.reading_flags import READING, ReadingFlags
from rankopt.cli.running import run
from rankopt.instances import Instance
from rankopt.output.formats import Output
from rankopt.output.side_by_side import side_by_side_output


def compare(
    source: SourcePath,
    /,
    *,
    method: list[str] | None = None,
    held_out: bool = False,
    time_limit: float | None = None,
    reading: ReadingFlags = READING,
    model: ModelFlags = MODEL,
    out: OutputFlags = OUTPUT,
) -> None:
    """Rank by several methods, side by side.

    Args:
        source: A file of votes, - for standard input, or a database's URL.
        method: A method to include. May be repeated. By default a few that suit the data.
        held_out: Also rank from some judges, and test each method on the others.
        time_limit: In seconds, for the whole command.
    """

    def compared(data: Instance, own: dict[str, Any]) -> Output:
        found = comparing.compare(data, method, held_out=held_out, **own)
        ties = [f"{name}: {note}" for name, ranking in found.rankings.items() for note in out.tie_notes(ranking)]
        return side_by_side_output(replace(found, notes=(*found.notes, *ties)), out.top)

    run(compared, source, reading, model, out, time_limit=time_limit)
