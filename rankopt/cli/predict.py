"""``rankopt predict``."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from cyclopts import Group, Parameter

from rankopt.cli.flags import SourcePath, given
from rankopt.cli.output_flags import OUTPUT, OutputFlags
from rankopt.cli.reading_flags import READING, ReadingFlags
from rankopt.cli.terminal import showing_progress
from rankopt.errors import InputError
from rankopt.instances.readers.questions import read_questions
from rankopt.models.model import whole_limit
from rankopt.output.formats import Output
from rankopt.output.rankings import ranking_output
from rankopt.output.text import frame_text
from rankopt.prediction import Predictor


@Parameter(name="*", group=Group("Model", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class PredictionFlags:
    sharpness: float | None = None
    """How much more a like-minded judge counts. At 0, agreement plays no part. By default 2."""
    caution: float | None = None
    """The number of shared items at which two judges' agreement is half believed. By default 2."""
    shrinkage: float | None = None
    """The pull toward the judge's own mean. By default 1."""
    no_age_discount: bool = False
    """Count old votes in full."""
    as_of: Annotated[str | None, Parameter(metavar="DATE")] = None
    """Count age from this date. By default, from the newest vote."""

    def options(self) -> dict[str, Any]:
        options = given(self)
        if options.pop("no_age_discount", False):
            options["age_discount"] = False
        return options


PREDICTION = PredictionFlags()


def predict(
    source: SourcePath,
    /,
    *,
    pairs: Annotated[Path | None, Parameter(metavar="FILE", allow_leading_hyphen=True)] = None,
    for_judge: Annotated[str | None, Parameter(name="--for", metavar="JUDGE")] = None,
    include_seen: bool = False,
    time_limit: float | None = None,
    reading: ReadingFlags = READING,
    model: PredictionFlags = PREDICTION,
    out: OutputFlags = OUTPUT,
) -> None:
    """Predict a judge's scores for items that they have not seen.

    Args:
        source: A file of votes, - for standard input, or a database's URL.
        pairs: A table with a judge and an item in each row, or - for standard input. Each row gets a score.
        for_judge: Give this judge's personal ranking of the items that they have not seen.
        include_seen: With --for, rank all items, with the judge's own votes among the predictions.
        time_limit: In seconds, for the whole command.
    """
    format = out.checked_format(*reading.files(source))
    if (pairs is None) == (for_judge is None):
        raise InputError("Give either --pairs FILE, for scores, or --for JUDGE, for a personal ranking.")
    if reading.by is not None and reading.only is None:
        raise InputError("predict takes one panel at a time. With --by, choose it with --only.")
    if pairs is not None:
        _check_beside_pairs(source, pairs, include_seen, out)

    with showing_progress(), whole_limit(time_limit):
        # The pairs come first, so that a slip in them does not cost a long read.
        asked = pairs and read_questions(pairs, judge=reading.judge, item=reading.item, encoding=reading.encoding)
        (votes,) = reading.read(source).values()
        predictor = Predictor(votes, **model.options())
        if for_judge is None:
            result = _scores_output(predictor.scores(asked))
        else:
            ranking = predictor.ranking(for_judge, include_seen=include_seen)
            result = ranking_output(ranking.with_notes(*out.tie_notes(ranking)), out.top)
    out.deliver(result, format)


def _check_beside_pairs(source: object, pairs: Path, include_seen: bool, out: OutputFlags) -> None:
    if include_seen or out.top is not None:
        raise InputError(
            f"{'--include-seen' if include_seen else '--top'} goes with --for. Each of --pairs is answered."
        )
    if str(source) == str(pairs) == "-":
        raise InputError("Standard input can hold the votes or the pairs, but not both.")
    if out.output is not None and os.path.exists(pairs) and out.output.is_file() and out.output.samefile(pairs):
        raise InputError(f"{out.output} holds the pairs. Write the result to another file.")


def _scores_output(scores: pd.DataFrame) -> Output:
    notes, frame = scores.attrs.pop("notes"), scores.astype({"judge": str, "item": str})
    return Output(lambda: frame_text(frame), lambda: frame, lambda: {"notes": notes, "predictions": frame}, notes)
