"""``rankopt check``."""

from typing import Any

from rankopt.cli.flags import SourcePath
from rankopt.cli.model_flags import MODEL, ModelFlags
from rankopt.cli.output_flags import OUTPUT, OutputFlags
from rankopt.cli.reading_flags import READING, ReadingFlags
from rankopt.cli.running import run
from rankopt.errors import SolverError
from rankopt.instances import Instance
from rankopt.output.formats import Output


def check(
    source: SourcePath,
    /,
    *,
    method: list[str] | None = None,
    time_limit: float | None = None,
    reading: ReadingFlags = READING,
    model: ModelFlags = MODEL,
    out: OutputFlags = OUTPUT,
) -> int:
    """Solve by every route and hand-written method, side by side. Exit with 1 if any disagrees.

    Args:
        source: A file of votes, - for standard input, or a database's URL.
        method: A method to check. May be repeated. By default the one that suits the data, and pagerank.
        time_limit: In seconds, for the whole command. By default 60.
    """
    from rankopt import checking
    from rankopt.output.checks import cross_check_output

    verdicts = []

    def checked(data: Instance, own: dict[str, Any]) -> Output:
        found = checking.check(data, method, **own)
        if found.table.empty:
            raise SolverError(f"Every route was skipped, so nothing was checked. {found.skipped['reason'].iloc[0]}")
        verdicts.append(found.agrees)
        return cross_check_output(found)

    run(checked, source, reading, model, out, time_limit=checking.TIME_LIMIT if time_limit is None else time_limit)
    return 0 if all(verdicts) else 1
