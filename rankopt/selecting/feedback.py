"""One page for each applicant. It names no judge and no other item."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rankopt.defence.accounts import accounts_of
from rankopt.findings import Selection
from rankopt.instances import Instance, Ratings
from rankopt.models import Ranking
from rankopt.output.pages import template
from rankopt.output.rankings import score_style
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import share, working

#: With more votes than this, an item's page gives how often each score was given.
MOST_LISTED = 50
LONGEST_NAME = 80


def pages(
    by: str | None, panels: Mapping[Hashable, tuple[Instance | Ranking, Selection]], title: str, budget: TimeBudget
) -> dict[str, str]:
    """The HTML of each page, by the name of its file."""
    found, taken = dict[str, str](), Counter[str]()
    for panel, (source, selection) in panels.items():
        options, ranking = selection.record["options"]["options"], selection.ranking
        accounts = (
            {} if isinstance(source, Ranking) else accounts_of(source, ranking, options, TimeBudget(share(budget, 2)))
        )
        votes = dict(list(_votes(source).groupby(level=0, sort=False))) if isinstance(source, Ratings) else {}
        shared = {
            "title": title,
            "panel": None if panel is None else f"{by}: {panel}",
            "size": len(ranking),
            "selected": len(selection.selected),
            "scale": source.scale if isinstance(source, Ratings) else ranking.scale,
            "is_turned": isinstance(source, Ratings) and source.lower_is_better,
            "score_style": score_style(ranking.scores, digits=4, least=0),
        }
        company = ranking.ranks.map(ranking.ranks.value_counts()) - 1
        for row, others in zip(selection.table.to_dict("records"), company, strict=True):
            working("Writing feedback: %d pages", len(found))
            item = row["item"]
            found[_file_name(panel, item, taken)] = template("feedback.html").render(
                shared,
                row=row,
                tied=others,
                why=selection._for_applicants(item),
                account=accounts[item].sentences if item in accounts else (),
                votes=_shown(votes[item]) if item in votes else None,
            )
    return found


def _votes(data: Ratings) -> pd.DataFrame:
    """By item, the votes that count, best first. So their order does not tell who cast them."""
    judge, item = data.judges[data.judge], data.items[data.item]
    given = sum(data.scale) - data.score if data.lower_is_better else data.score
    table = pd.DataFrame(index=range(len(data)))
    if data._criteria is not None:
        table = data._criteria.reindex(pd.MultiIndex.from_arrays([judge, item])).reset_index(drop=True)
    table.insert(table.shape[1], "Score" if data._criteria is None else "Together", given, allow_duplicates=True)
    weight = np.ones(len(data)) if data.judge_weight is None else data.judge_weight[data.judge]
    counts = weight * (1 if data.vote_weight is None else data.vote_weight) > 0
    keys = [table.iloc[:, column].astype(str).to_numpy(dtype=str) for column in range(table.shape[1] - 1)]
    order = np.lexsort([*keys, -data.score])
    return table.set_axis(item).iloc[order[counts[order]]]


def _shown(votes: pd.DataFrame) -> dict[str, Any]:
    if len(votes) > MOST_LISTED:
        counts = votes.iloc[:, -1].round(2).value_counts(sort=False)
        return {
            "columns": ["Score", "Votes"],
            "rows": [[f"{score:g}", f"{count:,}"] for score, count in counts.items()],
        }
    rows = [[number, *map(_cell, row)] for number, row in enumerate(votes.to_numpy().tolist(), start=1)]
    return {"columns": ["Vote", *votes.columns], "rows": rows}


def _cell(value: Any) -> str:
    return "–" if pd.isna(value) else value if isinstance(value, str) else f"{round(value, 3):g}"


def _file_name(panel: Hashable, item: Hashable, taken: Counter[str]) -> str:
    """One that any system takes, and that differs from the others even where case does not count."""
    words = re.findall(r"\w+", f"{'' if panel is None else panel} {item}")
    stem = "-".join(["feedback", *words]).encode()[:LONGEST_NAME].decode(errors="ignore")
    taken[key := stem.casefold()] += 1
    return f"{stem}.html" if taken[key] == 1 else f"{stem} ({taken[key]}).html"
