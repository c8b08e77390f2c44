"""The steps that most commands share: read the votes, work on each panel, and deliver the result."""

from collections.abc import Callable
from typing import Any

from rankopt.cli.model_flags import ModelFlags
from rankopt.cli.output_flags import OutputFlags
from rankopt.cli.panels import on_each_panel
from rankopt.cli.reading_flags import ReadingFlags
from rankopt.cli.table_rules import with_table_rules
from rankopt.cli.terminal import showing_progress
from rankopt.instances import Instance
from rankopt.instances.labels import positions, with_words
from rankopt.models.model import whole_limit
from rankopt.output.formats import Output


def run(
    work: Callable[[Instance, dict[str, Any]], Output],
    source: str,
    reading: ReadingFlags,
    model: ModelFlags,
    out: OutputFlags,
    *,
    item: str | None = None,
    time_limit: float | None = None,
) -> None:
    """``work`` gets each panel with its own options. Given an ``item``, only the panels that have it count.

    ``time_limit`` is for the whole command. Each panel's options have its share of it, under the same name.
    """
    format = out.checked_format(*reading.files(source))
    options, reading = with_table_rules(model.options(), reading, out.top)
    with showing_progress(), whole_limit(time_limit) as budget:
        panels = reading.read(source)
        if item is not None:  # where none has it, the work raises the error that names it
            panels = (
                {name: data for name, data in panels.items() if positions(data.items, [item])[0] >= 0}
                or {name: data for name, data in panels.items() if len(with_words(data.items, item))}
                or panels
            )
        result = on_each_panel(reading.by, panels, options, work, budget)
    out.deliver(result, format)
