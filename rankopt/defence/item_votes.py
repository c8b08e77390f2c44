"""The votes behind one item's place, as a table and in words."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats
from rankopt.defence.judging import fitted_scores, leniency
from rankopt.defence.options import calibrated_fit, plain_tally
from rankopt.errors import quoted
from rankopt.instances import Comparisons, Instance, Ratings
from rankopt.methods import options_of
from rankopt.models import Ranking
from rankopt.models.optimization.calibrated.fit import Fit
from rankopt.models.votes.say import say_of_judges
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import OutOfTimeError, share


def votes_on(
    data: Ratings, code: int, ranking: Ranking, options: Mapping[str, Any], said: list[str], budget: TimeBudget
) -> pd.DataFrame:
    """An item's votes. Where a method compares pairs, a vote weighs by how many others its judge set against it."""
    tally, own = plain_tally(data, options), np.flatnonzero(data.item == code)
    if not tally.is_judged[code]:
        said.append("No vote on it counts, so its score does not come from votes of its own.")
        return pd.DataFrame(columns=["judge", "score", "leniency", "adjusted", "share"])
    if (calibrated := calibrated_fit(data, ranking.method, options)) is not None:
        return _calibrated_votes(data, code, ranking, calibrated, said)
    judge, relevance = data.judge[own], tally.weighted(np.ones(len(data)))
    weight = tally.judge_weight[judge] * relevance[own]
    if "equal_say" in options_of(ranking.method):
        others = np.bincount(data.judge, relevance)[judge] - relevance[own]
        weight = say_of_judges(tally, options.get("equal_say"))[judge] * relevance[own] * others
    is_known = np.diff(data.starts)[judge] > 1  # from one vote, leniency cannot be told from the item's merit
    try:
        fit = fitted_scores(data, options, TimeBudget(share(budget, 2)).for_check())
        lenient = np.where(is_known, leniency(data, fit, options)[judge], np.nan)
    except OutOfTimeError:
        said.append("The time ran out before its judges' leniency was found.")
        lenient = np.full(len(own), np.nan)
    return _told(data, own, lenient, weight if weight.any() else np.ones(len(own)), said)


def _calibrated_votes(data: Ratings, code: int, ranking: Ranking, fit: Fit, said: list[str]) -> pd.DataFrame:
    """The figures are those of the model's optimality condition for this item, so they add up to its score."""
    scores, own = ranking.scores.reindex(data.items).to_numpy(), np.flatnonzero(data.item == code)
    account, weight, beta = fit.account(scores), fit.votes.weight.data[own], fit.learnt.penalties.beta
    lenient, expected = account.leniency[data.judge[own]], account.expected[code]
    votes = _told(data, own, lenient, weight, said)
    total = (weight @ (data.score[own] - lenient) + beta * expected) / (weight.sum() + beta)
    trust = weight.sum() / (weight.sum() + beta)
    said.append(
        f"Its votes count for {trust:.0%} of its score. The other {1 - trust:.0%} goes to {expected:.2f}, which is "
        f"what an item in its judges' piles can be expected to score. That gives {total:.4g}."
    )
    if abs(rest := scores[code] - total) > 1e-4 * fit.votes.unit:
        said[-1] += (
            f" {'The unfinished solve moves' if ranking.status != 'optimal' else 'The rules move'} it by {rest:+.4g}."
        )
    return votes


def _told(data: Ratings, own: Codes, lenient: Floats, weight: Floats, said: list[str]) -> pd.DataFrame:
    """The table of the votes at ``own``. A leniency that is not known is NaN."""
    votes = pd.DataFrame({"judge": data.judges[data.judge[own]], "score": data.score[own], "leniency": lenient})
    votes = votes.assign(adjusted=votes["score"] - np.nan_to_num(lenient), share=weight / weight.sum())
    votes = votes.sort_values("share", ascending=False, kind="stable", ignore_index=True)
    mean, adjusted = (float(np.average(votes[name], weights=votes["share"])) for name in ("score", "adjusted"))
    first = votes.iloc[0]
    is_weighted = first["share"] > 1.001 * votes["share"].iloc[-1]
    said.append(f"Its votes average {mean:.2f}{', each weighted by its share' * bool(is_weighted)}.")
    if not np.isnan(lenient).all():
        kind, by = "generous" if mean > adjusted else "harsh", abs(mean - adjusted)
        said[-1] += (
            f" Its judges are {kind} by {by:.2f} on average; allowing for that, it is {adjusted:.2f}."
            if round(by, 2)
            else " On average its judges are neither harsh nor generous."
        )
    if is_weighted:
        said.append(
            f"The vote of {quoted(votes['judge'].iloc[0])}, a {first['score']:g}, weighs most: {first['share']:.0%}."
        )
    elif len(votes) > 1:
        said.append("All its votes weigh the same.")
    return votes


def record_of(data: Instance, code: int, ranking: Ranking, said: list[str]) -> pd.DataFrame:
    """How an item fared against each rival that it met."""
    ratings = data.to_ratings()
    own = np.full(len(ratings.judges), np.nan)
    own[ratings.judge[ratings.item == code]] = ratings.score[ratings.item == code]
    lead, weight = (
        ratings.per_vote(own) - ratings.score,
        ratings.per_vote(plain_tally(data, {}).judge_weight) * (ratings.item != code),
    )
    outcomes = {"wins": lead > 0, "draws": lead == 0, "losses": lead < 0}
    record = pd.DataFrame(
        {name: np.bincount(ratings.item, weight * held, len(data.items)) for name, held in outcomes.items()}, data.items
    )
    record = record.reindex(ranking.ranks.index).rename_axis("rival")
    record = record[record.sum(axis=1) > 0]
    noun = "comparisons" if isinstance(data, Comparisons) else "pairs on the ballots"
    said.append("Of its {}, it won {:,.10g}, drew {:,.10g} and lost {:,.10g}.".format(noun, *record.sum()))
    if len(record) and (deficit := record["losses"] - record["wins"]).max() > 0:
        worst = record.iloc[int(deficit.argmax())]
        said.append(
            f"Its record against {quoted(worst.name)} weighs most against it: {worst['wins']:g} to {worst['losses']:g}."
        )
    return record.reset_index()
