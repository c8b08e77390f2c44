"""``rankopt select``."""

from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import pandas as pd
from cyclopts import Parameter

from rankopt.cli.flags import SourcePath
from rankopt.cli.model_flags import CONSTRAINTS, MODEL, ModelFlags
from rankopt.cli.output_flags import OUTPUT, OutputFlags
from rankopt.cli.panels import options_by_panel
from rankopt.cli.reading_flags import READING, ReadingFlags
from rankopt.cli.table_rules import SelectionRules
from rankopt.cli.terminal import showing_progress
from rankopt.errors import InputError, RankoptError, listed, quoted
from rankopt.findings import Selection
from rankopt.instances import Instance
from rankopt.instances.labels import locate
from rankopt.methods import items_of
from rankopt.models import Ranking
from rankopt.models.model import whole_limit
from rankopt.output.formats import panels_output
from rankopt.solvers.deadline import share

GroupQuota = Annotated[list[tuple[str, int]] | None, Parameter(metavar="COLUMN[=VALUE] M"), CONSTRAINTS]


def select(
    source: SourcePath,
    /,
    *,
    places: Annotated[list[tuple[str, int]] | None, Parameter(metavar="PANEL K")] = None,
    quota_min: GroupQuota = None,
    quota_max: GroupQuota = None,
    maximize: Literal["total"] | None = None,
    lottery: Literal["swiss", "maximin"] | None = None,
    reserves: Annotated[int | None, Parameter(metavar="N")] = None,
    record: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    report: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    feedback: Annotated[Path | None, Parameter(metavar="FOLDER")] = None,
    title: str | None = None,
    hide_judges: bool = False,
    method: str | None = None,
    samples: int | None = None,
    time_limit: float | None = None,
    reading: ReadingFlags = READING,
    model: ModelFlags = MODEL,
    out: OutputFlags = OUTPUT,
) -> None:
    """Choose items for --top K places, a --budget, or both, and give the reason for each.

    Args:
        source: A file of votes, - for standard input, or a database's URL. Or a ranking that was saved.
        places: With --by, this panel has K places, whatever --top says. May be repeated.
        quota_min: At least M selected items have this VALUE in a column of --item-table; without one, each value.
        quota_max: At most M do. Both may be repeated.
        maximize: Take the set with the greatest total score, in place of going down the ranking.
        lottery: Draw lots, by --seed, among the items that the votes cannot tell apart.
        reserves: The length of the reserve list. By default, a fifth of the number selected.
        record: Also write the decision as JSON, for rankopt verify.
        report: Also write an HTML report with the decision.
        feedback: Also write a page for each applicant, into a folder that is new or empty.
        title: The heading of the report and of those pages.
        hide_judges: In the report, number the judges instead of naming them.
        method: By default calibrated for ratings, and otherwise as for rank.
        samples: How many rankings to draw for the intervals.
        time_limit: In seconds, for the whole command.
    """
    from rankopt.output.selections import selection_output
    from rankopt.selecting.deciding import decided
    from rankopt.selecting.papers import Papers
    from rankopt.selecting.question import Question, rules_and_options
    from rankopt.selecting.record import file_fingerprints, record_of
    from rankopt.selecting.sources import panels_of, with_columns

    inputs, papers = [*reading.files(source), model.lock_to], Papers(record, report, feedback, hide_judges)
    format = out.checked_format(*inputs)
    papers.check(out.output, *inputs)
    options, by = model.options(), reading.by
    seed = options.pop("seed", 0)
    table_rules = SelectionRules(options, reading, quota_min or [], quota_max or [])
    with showing_progress(), whole_limit(time_limit) as budget:
        sources = panels_of(source, how_read := table_rules.reading.options())
        files = file_fingerprints(votes=source, item_table=reading.item_table, judge_table=reading.judge_table)
        tops = _tops(list(sources), by, out.top, places or [], table_rules.has_budget)
        panels: dict[Hashable, tuple[Instance | Ranking, Selection]] = {}
        for panel, own in options_by_panel(by, sources, table_rules.other_options).items():
            data, top = sources[panel], tops[panel]
            papers.check_source(data)
            try:
                rules, own = rules_and_options(items_of(data), top, table_rules.among(items_of(data)), own)
                question = Question(method, top, rules, maximize, lottery, reserves, samples, seed, own)
                limit = share(budget, papers.parts * (len(sources) - len(panels)))
                selection = decided(data, question, record_of(data, question, files, how_read), limit)
                panels[panel] = data, with_columns(selection, table_rules.table) if table_rules.table else selection
            except RankoptError as error:
                raise error if by is None else type(error)(f"{by} {quoted(panel)}: {error}") from None
        outputs = {panel: selection_output(selection) for panel, (_, selection) in panels.items()}
        result = outputs[None] if by is None else panels_output(by, outputs)
        if len(panels) > 1 and (table_rules.has_budget or quota_min or quota_max):
            warning = f"Warning: Each of the {len(panels):,} panels has each budget and quota to itself."
            result = replace(result, notes=(warning, *result.notes))
        papers.write(result, by, panels, title or "Decision", budget, {})
    out.deliver(result, format)


def _tops(
    panels: list[Hashable], by: str | None, top: int | None, places: list[tuple[str, int]], has_budget: bool
) -> dict[Hashable, int | None]:
    """The number of places in each panel."""
    if places and by is None:
        raise InputError("--places is for the panels that --by makes. Otherwise give --top.")
    named = locate(pd.Index(panels), [panel for panel, _ in places], noun="panel", named_by="--places")
    if len(set(named)) < len(named):
        raise InputError("--places names one panel twice.")
    tops: dict[Hashable, int | None] = dict.fromkeys(panels, top)
    tops.update({panels[code]: count for code, (_, count) in zip(named, places, strict=True)})
    if places and not has_budget and (lacking := [panel for panel, count in tops.items() if count is None]):
        raise InputError(
            f"No number of places is given for {listed(lacking)}. Add --places, or --top for all the rest."
        )
    return tops
