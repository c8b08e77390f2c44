"""One self-contained HTML page that a chair can mail."""

import base64
import os
from collections.abc import Hashable, Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from rankopt.comparing import agreement, usual_methods
from rankopt.defence import judging, plots
from rankopt.defence.diagnosis import diagnosis_of
from rankopt.defence.options import age_options, with_seed
from rankopt.defence.uncertainty import has_intervals, ranking_and_effects, standing_in_words, standings
from rankopt.errors import InputError, TooLargeError, quoted
from rankopt.instances import Instance
from rankopt.methods import METHODS, Data, instance_of, options_for, rank, reusable
from rankopt.models import Ranking
from rankopt.models.model import whole_limit
from rankopt.output.figures import picture
from rankopt.output.files import replace_file
from rankopt.output.pages import template
from rankopt.output.rankings import rule_sentences, score_style, tie_notes
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget, several_solves
from rankopt.solvers.deadline import OutOfTimeError, share

MAX_ITEMS = 50_000
#: Each method set beside the chosen one gets this many seconds.
OTHERS_TIME_LIMIT = 5.0
#: The pictures cannot be stopped, so they are begun only with this much time left.
PLOTTING_SECONDS = 1.0


def report(
    data: Data,
    path: str | os.PathLike[str],
    method: str | None = None,
    *,
    top: int | None = None,
    title: str = "Ranking",
    hide_judges: bool = False,
    seed: int = 0,
    time_limit: float | None = None,
    **options: Any,
) -> None:
    """Write the ranking with its intervals, the judges, the state of the data, other methods, and the settings.

    Args:
        data, method, options: As for ``rankopt.rank``.
        path: The HTML file.
        top: Where to draw the cut line.
        title: The page's heading.
        hide_judges: Number the judges instead of naming them.
        seed: For the intervals.
        time_limit: In seconds, for the whole report. What does not fit is left out, and the page says so.
    """
    check_path(path := Path(path))
    with whole_limit(time_limit) as budget:
        whole = section(instance_of(data), method, top, hide_judges, seed, share(budget), reusable(options))
    whole["settings"]["time_limit"] = time_limit
    write_page(path, title, {None: whole})


def check_path(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm") or not path.parent.is_dir():
        raise InputError(f"{path}: The report needs a name that ends in .html, in a folder that exists.")


def write_page(path: Path, title: str, sections: Mapping[Hashable, Mapping[str, Any]], reading: str = "") -> None:
    progress.info("Writing %s", path)
    replace_file(
        path,
        template("report.html").render(
            title=title, sections=sections, reading=reading, plotted=plots.MOST_ITEMS, version=version("rankopt")
        ),
    )


@several_solves()
def section(
    data: Instance,
    method: str | None,
    top: int | None,
    hide_judges: bool,
    seed: int,
    time_limit: float | None,
    options: Mapping[str, Any],
) -> dict[str, Any]:
    """All that the page shows about one panel."""
    if len(data.items) > MAX_ITEMS:
        raise TooLargeError(f"A report takes at most {MAX_ITEMS:,} items, not {len(data.items):,}.")
    budget = TimeBudget(time_limit)
    ranking, effects = ranking_and_effects(
        data, method, top, seed, None, share(budget, 2), options, needs_intervals=False
    )
    line = top if has_intervals(ranking) else None  # the cut line of whatever rests on the intervals
    options = with_seed(options, seed)
    diagnosis = diagnosis_of(data, ranking, effects, top, options, TimeBudget(share(budget, 4)))
    judges, no_judges = None, judging.why_not_judged(data)
    try:
        if no_judges is None:
            is_wanted = top or ranking.method == "calibrated"  # whose own leniencies are shown
            changes = {"method": ranking.method, "top": top, **options} if is_wanted else age_options(options)
            if budget.spent:
                raise OutOfTimeError
            judges = judging.judges(data, time_limit=share(budget, 2), **changes)
    except TooLargeError as error:
        no_judges = str(error)
    except OutOfTimeError:
        ranking = ranking.with_notes(no_judges := "The judges are left out for lack of time.")
    notes, reviews = [*ranking.notes, *(judges.notes[len(data.notes) :] if judges else ())], diagnosis.reviews
    if hide_judges and data.judges is not None:
        # Numbers follow the table's order, since the order of the names would give them away.
        alias = {judge: f"Judge {number}" for number, judge in enumerate(judges.table.index if judges else (), start=1)}
        judges = judges and replace(judges, table=judges.table.rename(index=alias))
        reviews = (
            reviews.assign(judge=reviews["judge"].map(alias)) if reviews is not None and "judge" in reviews else reviews
        )
        notes = [note for note in notes if note not in data.notes or not _may_name_judges(note, data)]

    rows = ranking.to_frame().assign(standing="in" if line is None else standings(ranking, line).to_numpy())
    others, other_notes = _other_methods(data, ranking, options, TimeBudget(share(budget, 2)))
    verdict = None if line is None else standing_in_words(ranking, line)
    has_plots = budget.seconds_left >= PLOTTING_SECONDS
    if not has_plots:
        other_notes.append("The pictures are left out for lack of time.")
    return {
        "ranking": ranking,
        "rows": rows.to_dict("records"),
        "top": top,
        "verdict": verdict,
        "has_intervals": has_intervals(ranking),
        "ties": [] if top is None else tie_notes(ranking, top),
        "score_style": score_style(ranking.scores, digits=4, least=0),
        "interval_plot": has_plots and has_intervals(ranking) and _embedded(plots.plot_intervals(ranking, top)),
        "judges": judges and judges.table.reset_index().to_dict("records"),
        "judge_plot": has_plots and judges and _embedded(plots.plot_judges(judges)),
        "no_judges": no_judges,
        "findings": diagnosis.sentences,
        "reviews": [] if reviews is None else reviews.astype(object).where(reviews.notna(), None).to_dict("records"),
        "others": others,
        "notes": [note for note in [*notes, *other_notes] if note != verdict],
        "model": (METHODS[ranking.method].__doc__ or "").splitlines()[0],
        "locks": [] if ranking.locks is None else ranking.locks[ranking.locks["binding"]].head(50).to_dict("records"),
        "settings": {"seed": seed, "top": top, "time_limit": time_limit}
        | {name: _said(value) for name, value in options.items() if name != "constraints"},
        "rules": rule_sentences(ranking),
    }


def _may_name_judges(note: str, data: Instance) -> bool:
    """A reader's note quotes columns and labels, and in a grid a column's name can be a person's."""
    assert data.judges is not None
    return (
        "leaving out" in note
        or note.startswith("Left out")
        or ('"' in note and any(quoted(judge) in note for judge in data.judges))
    )


def _other_methods(
    data: Instance, ranking: Ranking, options: Mapping[str, Any], budget: TimeBudget
) -> tuple[dict[str, Any], list[str]]:
    progress.info("Ranking by other methods")
    names = [name for name in dict.fromkeys(usual_methods(data)) if name != ranking.method]
    shared = age_options(options)
    ranks, counts, notes = {ranking.method: ranking.ranks}, {ranking.method: ranking.reversals(data)}, []
    for done, name in enumerate(names):
        try:
            if budget.spent:
                raise OutOfTimeError("The time ran out.")
            own = options_for(name, shared)
            own |= {"default_votes": "all"} if name == "pagerank" else {}  # or it would measure popularity
            limit = min(OTHERS_TIME_LIMIT, budget.seconds_left / (len(names) - done))
            other = rank(data, name, time_limit=limit, **own)
            ranks[name], counts[name] = other.ranks.reindex(ranking.ranks.index), other.reversals(data)
        except (InputError, OutOfTimeError) as error:
            notes.append(f"{name} is left out: {error}")
    table = pd.DataFrame(ranks)
    tau = agreement(table)[ranking.method]
    summary = [{"method": name, "reversals": counts[name].reversals, "tau": tau[name]} for name in ranks]
    return {
        "names": list(ranks),
        "summary": summary,
        "rows": table.reset_index().astype(object).to_numpy().tolist(),
    }, notes


def _said(value: object) -> str:
    if isinstance(value, Ranking):
        return f"an earlier ranking of {len(value):,} items: " + ", ".join(map(str, value.order[:200]))
    return getattr(value, "__qualname__", None) or repr(value)


def _embedded(figure: Figure) -> str:
    return "data:image/png;base64," + base64.b64encode(picture(figure, "png")).decode()
