"""``rankopt explain``, ``judges``, ``diagnose`` and ``report``."""

from collections.abc import Hashable
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from rankopt.cli.flags import SourcePath, given
from rankopt.cli.model_flags import MODEL, ModelFlags
from rankopt.cli.output_flags import OUTPUT, OutputFlags
from rankopt.cli.panels import options_by_panel
from rankopt.cli.reading_flags import READING, ReadingFlags
from rankopt.cli.running import run
from rankopt.cli.table_rules import with_table_rules
from rankopt.cli.terminal import say_note, showing_progress
from rankopt.instances import Instance
from rankopt.instances.readers.addresses import short_name
from rankopt.instances.readers.inputs import refuse_to_overwrite
from rankopt.models.model import whole_limit
from rankopt.output.defence import diagnosis_output, explanation_output, judges_output
from rankopt.output.formats import Output
from rankopt.solvers.deadline import share


def explain(
    source: SourcePath,
    item: Annotated[str, Parameter(name="ITEM", allow_leading_hyphen=True)],
    /,
    *,
    above: Annotated[str | None, Parameter(metavar="OTHER", allow_leading_hyphen=True)] = None,
    hide_judges: bool = False,
    method: str | None = None,
    time_limit: float | None = None,
    reading: ReadingFlags = READING,
    model: ModelFlags = MODEL,
    out: OutputFlags = OUTPUT,
) -> None:
    """Say why an item stands where it does, and what would put it in the top K or above another.

    Args:
        source: A file of votes, - for standard input, or a database's URL.
        item: The item to explain, or words of its name that no other has.
        above: Ask what would put it above this item. Or give --top, to ask what would put it in the top K.
        hide_judges: Name no judge. Other items are still named.
        method: By default, the one that suits the data.
        time_limit: In seconds, for the whole command.
    """
    from rankopt.defence import explaining

    def explained(data: Instance, own: dict[str, Any]) -> Output:
        found = explaining.explain(data, item, method, top=out.top, above=above, hide_judges=hide_judges, **own)
        return explanation_output(found)

    run(explained, source, reading, model, out, item=item, time_limit=time_limit)


def judges(
    source: SourcePath,
    /,
    *,
    method: str | None = None,
    time_limit: float | None = None,
    reading: ReadingFlags = READING,
    model: ModelFlags = MODEL,
    out: OutputFlags = OUTPUT,
) -> None:
    """Give each judge's leniency and agreement and, with --top, how much the top K changes without them.

    Args:
        source: A file of votes, - for standard input, or a database's URL.
        method: The method whose top K is meant. With calibrated, the leniencies are its own too.
        time_limit: In seconds, for the whole command.
    """
    from rankopt.defence import judging

    def measured(data: Instance, own: dict[str, Any]) -> Output:
        return judges_output(judging.judges(data, method, top=out.top, **own))

    run(measured, source, reading, model, out, time_limit=time_limit)


def diagnose(
    source: SourcePath,
    /,
    *,
    method: str | None = None,
    time_limit: float | None = None,
    reading: ReadingFlags = READING,
    model: ModelFlags = MODEL,
    out: OutputFlags = OUTPUT,
) -> None:
    """Test the judges' agreement. Find camps, thin links and cycles and, with --top, the reviews that would help.

    Args:
        source: A file of votes, - for standard input, or a database's URL.
        method: The method whose top K is meant.
        time_limit: In seconds, for the whole command.
    """
    from rankopt.defence import diagnosis

    def examined(data: Instance, own: dict[str, Any]) -> Output:
        found = diagnosis.diagnose(data, method, top=out.top, **own)
        return diagnosis_output(found, data.notes)

    run(examined, source, reading, model, out, time_limit=time_limit)


def report(
    source: SourcePath,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    top: Annotated[int | None, Parameter(metavar="K")] = None,
    title: str | None = None,
    hide_judges: bool = False,
    method: str | None = None,
    time_limit: float | None = None,
    reading: ReadingFlags = READING,
    model: ModelFlags = MODEL,
) -> None:
    """Write one HTML page with the ranking, its intervals, the judges, other methods and the settings.

    Args:
        source: A file of votes, - for standard input, or a database's URL.
        output: The HTML file.
        top: Where to draw the cut line.
        title: The page's heading.
        hide_judges: Number the judges instead of naming them.
        method: By default, the one that suits the data.
        time_limit: In seconds, for the whole command.
    """
    refuse_to_overwrite(output, *reading.files(source), model.lock_to)
    options, reading = with_table_rules(model.options(), reading, top)
    seed, flags = options.pop("seed", 0), given(reading)
    if hide_judges:  # a grid's columns may be people, and a query may name some
        flags |= {name: "(hidden)" for name in ("without", "ignore", "query") if name in flags}
    said = "; ".join(
        [
            short_name(source),
            *(f"{name} = {value.name if isinstance(value, Path) else value}" for name, value in flags.items()),
        ]
    )
    with showing_progress(), whole_limit(time_limit) as budget:
        from rankopt.defence import reporting  # matplotlib is slow to import, and that counts toward the limit

        reporting.check_path(output)
        panels = reading.read(source, in_file_order=True)
        sections: dict[Hashable, dict[str, Any]] = {}
        for panel, own in options_by_panel(reading.by, panels, options).items():
            limit = share(budget, len(panels) - len(sections))
            section = reporting.section(panels[panel], method, top, hide_judges, seed, limit, own)
            section["settings"]["time_limit"] = time_limit
            sections[None if panel is None else f"{reading.by}: {panel}"] = section
        reporting.write_page(output, title or f"Ranking of {short_name(source)}", sections, said)
    # The page ends with these, but whoever mails it should first see how the file was read.
    for panel, section in sections.items():
        for note in section["notes"]:
            say_note(note if panel is None else f"{panel}: {note}")
