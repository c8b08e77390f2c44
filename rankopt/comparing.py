"""Several methods on the same data, side by side."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from rankopt.errors import InputError
from rankopt.instances import Comparisons, Instance, Ratings
from rankopt.methods import (
    Data,
    Method,
    check_options,
    default_method,
    instance_of,
    is_own,
    model_of,
    name_of,
    notes_by_source,
    options_for,
    rank,
    reusable,
)
from rankopt.models import Model, Ranking
from rankopt.models.model import whole_limit
from rankopt.solvers.budget import several_solves
from rankopt.solvers.deadline import share


@dataclass(frozen=True, eq=False, repr=False)
class SideBySide:
    """What :func:`compare` found."""

    rankings: Mapping[str, Ranking]
    ranks: pd.DataFrame  #: items by methods, in the first method's order
    reversals: pd.DataFrame  #: by method: reversals, split_ties, made_ties
    agreement: pd.DataFrame  #: Kendall's tau-b between methods; NaN where one ties every item
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        tables = self.ranks.to_string(max_rows=20), self.reversals.to_string(), self.agreement.round(3).to_string()
        return "\n".join(["\n\n".join(tables), *(f"Note: {note}" for note in self.notes)])


@several_solves()
def compare(
    data: Data,
    methods: Iterable[Method] | Mapping[str, Method] | None = None,
    *,
    time_limit: float | None = None,
    **options: Any,
) -> SideBySide:
    """Rank by each method, and measure the rankings against the votes and against each other.

    Args:
        data: As for ``rankopt.rank``.
        methods: Names of methods, models of these votes, or functions that make one; or a dict of those, by the names
            to show. By default a few that suit the kind of data.
        time_limit: In seconds, for all methods together.
        options: Each goes to the named methods that take it. A note names those that do not.
    """
    with whole_limit(time_limit) as budget:
        instance = instance_of(data)
        given = by_name(instance, usual_methods(instance) if methods is None else methods)
        named, options = named_methods(given, options), reusable(options)
        rankings: dict[str, Ranking] = {}
        for name, method in given.items():
            own = options_for(named[name], options, named.values()) if name in named else {}
            rankings[name] = rank(instance, method, time_limit=share(budget, len(given) - len(rankings)), **own)
    order = next(iter(rankings.values())).ranks.index
    ranks = pd.DataFrame({name: ranking.ranks.reindex(order) for name, ranking in rankings.items()})
    reversals = pd.DataFrame([ranking.reversals(instance) for ranking in rankings.values()], ranks.columns)
    notes = notes_by_source({name: (named.get(name, ""), ranking.notes) for name, ranking in rankings.items()}, options)
    return SideBySide(rankings, ranks, reversals, agreement(ranks), tuple(notes))


def named_methods(given: Mapping[str, str | Model], options: Mapping[str, Any]) -> dict[str, str]:
    """Those that are given by name. Raises unless each option suits one of them."""
    named = {name: method for name, method in given.items() if not isinstance(method, Model)}
    if options and not named:
        raise InputError("A model has its options already. Give them where you make it.")
    check_options(list(named.values()), options)
    return named


def by_name(instance: Instance, methods: Iterable[Method] | Mapping[str, Method]) -> dict[str, str | Model]:
    """Each method's name or model, under a name of its own."""
    if isinstance(methods, Mapping):
        labelled: list[tuple[Any, Method]] = list(methods.items())
    else:
        labelled = [(None, each) for each in ([methods] if isinstance(methods, str) or is_own(methods) else methods)]
    found: dict[str, str | Model] = {}
    for label, method in labelled:
        model = model_of(instance, method, {}) if is_own(method) else None
        name = stem = name_of(method, model) if label is None else str(label)
        for number in itertools.count(2):
            if name not in found or (model is None and found[name] == method):
                break
            name = f"{stem} {number}"
        found[name] = cast(str, method) if model is None else model
    if not found:
        raise InputError("Name at least one method to compare.")
    return found


def usual_methods(instance: Instance) -> list[str]:
    if isinstance(instance, Ratings):
        return [default_method(instance), "close-rankings", "average", "pagerank"]
    if isinstance(instance, Comparisons) and instance.kind == "ratios":
        return ["eigenvector", "log-least-squares", "chandran-golden-wasil"]
    return [default_method(instance), "close-rankings", "borda", "copeland"]


def agreement(ranks: pd.DataFrame) -> pd.DataFrame:
    from scipy.stats import kendalltau

    tau = pd.DataFrame(np.nan, ranks.columns, ranks.columns)
    for one, other in itertools.combinations_with_replacement(ranks.columns[ranks.nunique() > 1], 2):
        value = 1.0 if one == other else float(kendalltau(ranks[one], ranks[other]).statistic)
        tau.loc[one, other] = tau.loc[other, one] = value
    return tau
