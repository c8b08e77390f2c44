"""``rankopt export``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from rankopt import exporting, methods
from rankopt.cli.flags import SourcePath
from rankopt.cli.model_flags import MODEL, ModelFlags
from rankopt.cli.panels import whole_file_options
from rankopt.cli.reading_flags import READING, ReadingFlags
from rankopt.cli.table_rules import top_for_budget, with_table_rules
from rankopt.cli.terminal import say, say_note, showing_progress
from rankopt.instances.readers.inputs import refuse_to_overwrite


def export(
    source: SourcePath,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    method: str | None = None,
    top: Annotated[int | None, Parameter(metavar="K")] = None,
    reading: ReadingFlags = READING,
    model: ModelFlags = MODEL,
) -> None:
    """Write an optimization model for another solver, or for a paper.

    Args:
        source: A file of votes, - for standard input, or a database's URL.
        output: A file that ends in .lp, .mps or .tex.
        method: By default, the one that suits the data.
        top: For --budget, the number of items whose costs count.
    """
    refuse_to_overwrite(output, *reading.files(source), model.lock_to)
    if output.suffix.lower() in (".lp", ".mps"):
        refuse_to_overwrite(exporting.names_path(output), *reading.files(source), model.lock_to)
    options = whole_file_options(reading.by, model.options(), "export")
    options, reading = with_table_rules(options, reading, top_for_budget(top, options))
    with showing_progress():
        data = reading.read(source)[None]
        exporting.export(methods.model_of(data, method, options), output)
    for note in data.notes:
        say_note(note)
    if exporting.is_negated(output):
        say("Note: Solvers disagree on how MPS says to maximise, so the file minimises the objective's negative.")
    if output.suffix.lower() != ".tex":
        say(f"Note: {exporting.names_path(output)} tells which item each name stands for.")
