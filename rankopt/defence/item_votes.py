"""The votes behind one item's place, as a table and in words."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats
from rankopt.defence.judging import fitted_scores, leniency
from rankopt.defence.options import calibrated_fit, plain_tally
from rankopt.defence.pulls import pulls_on
from rankopt.errors import quoted
from rankopt.instances import Comparisons, Instance, Ratings
from rankopt.methods import options_for
from rankopt.models import Average, CloseRankings, Ranking
from rankopt.models.optimization.calibrated.fit import Fit
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import OutOfTimeError, share


def votes_on(
    data: Ratings, code: int, ranking: Ranking, options: Mapping[str, Any], said: list[str], budget: TimeBudget
) -> pd.DataFrame:
    """An item's votes. Where its score is a mean, the figures are those of the model, and add up to that score."""
    tally, own = plain_tally(data, options), np.flatnonzero(data.item == code)
    if not tally.is_judged[code]:
        said.append("No vote on it counts, so its score does not come from votes of its own.")
        return pd.DataFrame(columns=["judge", "score", "leniency", "adjusted", "share"])
    if (calibrated := calibrated_fit(data, ranking.method, options)) is not None:
        return _calibrated_votes(data, code, ranking, calibrated, said)
    judge = data.judge[own]
    is_known = np.diff(data.starts)[judge] > 1  # from one vote, leniency cannot be told from the item's merit
    try:
        fit = fitted_scores(data, options, TimeBudget(share(budget, 2)).for_check())
        lenient = np.where(is_known, leniency(data, fit, options)[judge], np.nan)
    except OutOfTimeError:
        said.append("The time ran out before its judges' leniency was found.")
        lenient = np.full(len(own), np.nan)
    votes = _table(data, own, lenient, tally.judge_weight[judge] * tally.weighted(np.ones(len(data)))[own])
    score, write = float(ranking.scores.reindex(data.items).iloc[code]), figure_writer(data)
    if ranking.method == CloseRankings.method:
        votes = _close_votes(votes, CloseRankings(data, **options_for(ranking.method, options)), own, ranking, said)
    elif ranking.method == Average.method:
        said.append(_average_in_words(votes, write) + " This method does not allow for the judges' leniency.")
        causes = _causes(options, "normalize", "control_judges", "default_votes")
        said[-1] += _rest_in_words(score, _mean(votes, "score"), causes, write)
    else:
        said.append(f"{_average_in_words(votes, write)} That is only a guide: {ranking.method} takes no mean.")
        return _heaviest_first(votes)
    return _with_heaviest_named(votes, said)


def figure_writer(data: Instance) -> Callable[[float], str]:
    """Figures that are added up share their decimals: enough for four digits of the votes' range."""
    low, high = (data.score.min(), data.score.max()) if isinstance(data, Ratings) else (0, 1)
    decimals = 3 - math.floor(math.log10(high - low or abs(high) or 1))
    return lambda value: format(value, f"z.{max(decimals, 0)}f" if -9 < decimals < 9 else ".6g")


def _close_votes(
    votes: pd.DataFrame, model: CloseRankings, own: Codes, ranking: Ranking, said: list[str]
) -> pd.DataFrame:
    """``shift`` is what the model makes of a vote beyond taking off its judge's leniency."""
    data, write = model.tally.ratings, figure_writer(model.data)
    scores = ranking.scores.reindex(data.items).to_numpy()
    pulls, score = pulls_on(model, own, scores), float(scores[data.item[own[0]]])
    added = ["the added votes"] * bool(model.tally.casts_defaults.any())
    causes = added + _unforeseen(ranking)
    if not pulls.weight.any():
        said.append(f"{_average_in_words(votes, write)} None of its judges compared it with another item.")
        causes += ["normalization"] * model.tally.is_normalized
        said[-1] += _rest_in_words(score, _mean(votes, "score"), causes, write)
        return votes
    shift = np.nan_to_num(pulls.value - votes["adjusted"].to_numpy())
    shift[np.abs(shift) < 1e-6 * model.quadratic.unit] = 0
    votes = votes.assign(adjusted=votes["adjusted"] + shift, share=pulls.weight / pulls.weight.sum(), shift=shift)
    said.append(_average_in_words(votes, write) + _leniency_in_words(votes, write))
    if float(write(by := _mean(votes, "shift"))):
        options = model.deviation or model.pair_rules or model.parameters.threshold or model.tally.is_normalized
        is_plain = np.array_equal(model.say, model.tally.judge_weight * (model.say > 0))
        others = ["the options"] * bool(options or not is_plain) + causes
        why = "The direction term, which rewards an item for each rival that a judge put below it,"
        if others or not model.direction:
            named = " and ".join(["the direction term"] * bool(model.direction) + others) or "the bounds"
            why = f"The effect of {named}, on it and on the rivals that it is measured against,"
        said[-1] += f" {why} {'adds' if by > 0 else 'takes off'} {write(abs(by))}."
    total = _mean(votes, "adjusted")
    said[-1] += f" That gives {write(total)}." + _rest_in_words(score, total, causes, write)
    return votes


def _calibrated_votes(data: Ratings, code: int, ranking: Ranking, fit: Fit, said: list[str]) -> pd.DataFrame:
    """The figures are those of the model's optimality condition for this item."""
    scores, own = ranking.scores.reindex(data.items).to_numpy(), np.flatnonzero(data.item == code)
    account, weight, beta = fit.account(scores), fit.votes.weight.data[own], fit.learnt.penalties.beta
    votes, write = _table(data, own, account.leniency[data.judge[own]], weight), figure_writer(data)
    trust, expected, adjusted = weight.sum() / (weight.sum() + beta), account.expected[code], _mean(votes, "adjusted")
    said.append(f"{_average_in_words(votes, write)}{_leniency_in_words(votes, write)} That gives {write(adjusted)}.")
    votes, total = _with_heaviest_named(votes, said), trust * adjusted + (1 - trust) * expected
    said.append(
        f"Its votes count for {trust:.1%} of its score. The other {1 - trust:.1%} goes to {write(expected)}, which is "
        f"what an item in its judges' piles can be expected to score. That gives {write(total)}."
    )
    said[-1] += _rest_in_words(scores[code], total, _unforeseen(ranking), write)
    return votes


def _table(data: Ratings, own: Codes, lenient: Floats, weight: Floats) -> pd.DataFrame:
    """The votes at ``own``. A leniency that is not known is NaN."""
    votes = pd.DataFrame({"judge": data.judges[data.judge[own]], "score": data.score[own], "leniency": lenient})
    return votes.assign(adjusted=votes["score"] - np.nan_to_num(lenient), share=weight / weight.sum())


def _mean(votes: pd.DataFrame, name: str) -> float:
    return float(votes[name].fillna(0) @ votes["share"])


def _is_weighted(votes: pd.DataFrame) -> bool:
    return bool(votes["share"].max() > 1.001 * votes["share"].min())


def _average_in_words(votes: pd.DataFrame, write: Callable[[float], str]) -> str:
    return f"Its votes average {write(_mean(votes, 'score'))}{', each weighted by its share' * _is_weighted(votes)}."


def _leniency_in_words(votes: pd.DataFrame, write: Callable[[float], str]) -> str:
    if votes["leniency"].isna().all():
        return ""
    if not float(write(by := _mean(votes, "leniency"))):
        return " On average its judges are neither harsh nor generous."
    kind, remedy = ("generous", "taken off") if by > 0 else ("harsh", "added")
    return f" Its judges are {kind} by {write(abs(by))} on average, so that is {remedy}."


def _causes(options: Mapping[str, Any], *names: str) -> list[str]:
    return [name.replace("_", " ").replace("normalize", "normalization") for name in names if options.get(name)]


def _unforeseen(ranking: Ranking) -> list[str]:
    """What may keep a score from where its votes would put it."""
    return ["the rules"] * (ranking.constraints is not None) + ["the unfinished solve"] * (ranking.status != "optimal")


def _rest_in_words(score: float, total: float, causes: list[str], write: Callable[[float], str]) -> str:
    if not float(write(rest := score - total)) or abs(rest) < 1e-7 * abs(score):
        return ""
    moved = f"{'up' if rest > 0 else 'down'} by {write(abs(rest))}, to {write(score)}"
    return f" It is moved {moved}, by {' and '.join(causes) or 'the bounds'}."


def _heaviest_first(votes: pd.DataFrame) -> pd.DataFrame:
    return votes.sort_values("share", ascending=False, kind="stable", ignore_index=True)


def _with_heaviest_named(votes: pd.DataFrame, said: list[str]) -> pd.DataFrame:
    votes = _heaviest_first(votes)
    if _is_weighted(votes):
        judge, score, part = (votes[name].iloc[0] for name in ("judge", "score", "share"))
        said.append(f"The vote of {quoted(judge)}, a {score:g}, weighs most: {part:.0%}.")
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
