"""Distributions that build a ranking by independent choices about a centre: Generalized Mallows and multistage."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats, Mask
from rankopt.errors import InputError, counted
from rankopt.models.options import number, one_of
from rankopt.models.probabilistic.distribution import Distribution, Figures, Parameters, Sampling
from rankopt.models.probabilistic.observations import Block, Observations
from rankopt.solvers.permutations.decompositions import from_v, from_x, v_of, x_of
from rankopt.solvers.permutations.listing import inverse, refuse_past

#: Items, best first; or a Series of ranks by item, such as a fit's.
Centre: TypeAlias = "Sequence[Hashable] | pd.Series[int]"
ThetaBy: TypeAlias = Literal["item", "stage"]
Form: TypeAlias = Literal["item", "stage", "cayley"]

MAX_ITEMS = 1_000
#: The exact table of positions takes the cube of the items; past this it is sampled.
MAX_EXACT_POSITIONS = 500


class CentredStages(Distribution):
    """Stage j, from 0, takes one of n − j choices. ``form`` says how the choices and the centre make a ranking."""

    form: Form
    #: The log of the chance of each choice, by stage; −∞ past a stage's last. The last stage has the one choice.
    log_chances: Floats

    def __init__(self, centre: Centre) -> None:
        self.items, self.centre = _centre_of(centre)
        refuse_many_items(len(self.items), "This distribution")

    def most_likely_order(self) -> list[Hashable]:
        """The items, best first: the likeliest choice at each stage, and of equally likely ones the first."""
        return list(self.items[self.mode()[0]].tolist())

    def mode(self) -> tuple[Codes, bool]:
        """The most likely order of item codes, and whether it is the only one."""
        is_best = self.log_chances >= self.log_chances.max(axis=1, keepdims=True) - 1e-12
        order = self._orders(is_best.argmax(axis=1)[np.newaxis], np.random.default_rng(0))[0]
        return order, bool(is_best.sum() == len(order))

    def log_orders(self, orders: Codes) -> Floats:
        return np.asarray(self._log_choices(orders).sum(axis=1))

    def draw(self, size: int, rng: np.random.Generator) -> Codes:
        ladders = np.exp(self.log_chances).cumsum(axis=1)
        choices = [np.searchsorted(ladder / ladder[-1], rng.random(size), side="right") for ladder in ladders]
        return self._orders(np.column_stack(choices), rng)

    def log_events(self, observed: Observations, sampling: Sampling) -> Figures:
        """By stage, a top-k list has the product of its first k chances."""
        if self.form != "stage":
            return super().log_events(observed, sampling)
        tiers, _, which = observed.distinct()
        is_top, logs = is_top_list(tiers), self._log_choices(np.argsort(tiers, axis=1, kind="stable"))
        value = np.where(np.arange(len(self.items)) < tiers.max(axis=1, keepdims=True), logs, 0).sum(axis=1)[which]
        is_top = is_top[which]
        if is_top.all():
            return Figures(value)
        others = tuple(Block(*(part[~is_top[block.rows]] for part in block)) for block in observed.blocks)
        rest = super().log_events(replace(observed, blocks=others), sampling)
        return Figures(np.where(is_top, value, rest.value), rest.error, rest.how)

    def positions(self, sampling: Sampling) -> Figures:
        """Follow each item's number among those left. By item, the roles of the centre and the ballot are swapped."""
        size = len(self.items)
        if self.form == "cayley" or size > MAX_EXACT_POSITIONS:
            return super().positions(sampling)
        table, standing = np.zeros((size, size)), np.eye(size)
        for stage in range(size):
            chances = np.exp(self.log_chances[stage, : size - stage])
            table[:, stage] = standing @ chances
            standing = standing[:, 1:] * chances.cumsum()[:-1] + standing[:, :-1] * chances[::-1].cumsum()[-2::-1]
        return Figures((table if self.form == "stage" else table.T)[inverse(self.centre)])

    def _log_choices(self, orders: Codes) -> Floats:
        if self.form == "stage":
            choices = v_of(inverse(self.centre)[orders])
        else:
            choices = (v_of if self.form == "item" else x_of)(inverse(orders)[:, self.centre])
        return self.log_chances[np.arange(len(self.items)), choices]

    def _orders(self, choices: Codes, rng: np.random.Generator) -> Codes:
        if self.form == "stage":
            return self.centre[from_v(choices)]
        return self.centre[inverse(from_v(choices) if self.form == "item" else from_x(np.minimum(choices, 1), rng))]

    def _centre_ranks(self) -> "pd.Series[int]":
        return pd.Series(inverse(self.centre) + 1, self.items.rename("item"), name="centre")


class GeneralizedMallowsDistribution(CentredStages):
    """P(σ) ∝ exp(−Σ θ_j S_j), where the S_j add up to the distance from the centre.

    Args:
        centre: Items, best first; or a Series of ranks by item.
        theta: One for each place but the last.
        distance: ``"kendall"`` or ``"cayley"``.
        theta_by: For Kendall. ``"item"``, the default: S_j counts the centre's later items that σ puts above the
            centre's j-th. ``"stage"``: it counts σ's later items that the centre puts above σ's j-th.
    """

    def __init__(
        self, centre: Centre, theta: Iterable[float], distance: str = "kendall", theta_by: ThetaBy | None = None
    ) -> None:
        super().__init__(centre)
        self.form, size = form_of(distance, theta_by), len(self.items)
        given = _sized(theta, size - 1, "theta", "number")
        self.theta = np.array([number(value, "Each theta", least=-1e6, most=1e6) for value in given])
        choice = np.arange(size)
        logs = -np.append(self.theta, 0)[:, np.newaxis] * (np.minimum(choice, 1) if self.form == "cayley" else choice)
        logs[choice[:, np.newaxis] + choice >= size] = -np.inf
        logs -= logs.max(axis=1, keepdims=True)
        self.log_chances = logs - np.log(np.exp(logs).sum(axis=1, keepdims=True))

    @property
    def parameters(self) -> Parameters:
        """``centre``: ranks by item. ``theta``: by the centre's place, or by stage."""
        return {"centre": self._centre_ranks(), "theta": self.by_stage(self.theta)}

    def by_stage(self, values: Floats) -> "pd.Series[float]":
        """Values labelled as ``theta`` is."""
        index = pd.RangeIndex(1, len(self.items), name="stage" if self.form == "stage" else "place")
        return pd.Series(values, index, name="theta")


class MultistageDistribution(CentredStages):
    """At each stage a judge takes the centre's best item left, or its second best, and so on, with given chances.

    Args:
        centre: Items, best first; or a Series of ranks by item.
        p: For each stage but the last, the chances of its choices: n of them, then n − 1, down to 2. Or a fit's table.
    """

    form = "stage"

    def __init__(self, centre: Centre, p: "Iterable[Iterable[float]] | pd.DataFrame") -> None:
        super().__init__(centre)
        size = len(self.items)
        rows = [row.dropna() for _, row in p.iterrows()] if isinstance(p, pd.DataFrame) else p
        self.chances = np.zeros((size, size))
        self.chances[-1, 0] = 1
        for stage, row in enumerate(_sized(rows, size - 1, "p", "stage")):
            given = _sized(row, size - stage, f"stage {stage + 1}", "chance")
            chances = np.array([number(chance, f"Each chance of stage {stage + 1}", most=1) for chance in given])
            if abs(chances.sum() - 1) > 1e-6:
                raise InputError(f"The chances of stage {stage + 1} sum to {chances.sum():.7g}, not 1.")
            self.chances[stage, : size - stage] = chances / chances.sum()
        with np.errstate(divide="ignore"):
            self.log_chances = np.log(self.chances)

    @property
    def parameters(self) -> Parameters:
        """``centre``: ranks by item. ``p``: by stage, the chance of taking the best item left, the second, ..."""
        return {"centre": self._centre_ranks(), "p": self.by_stage(self.chances[:-1])}

    def by_stage(self, values: Floats) -> pd.DataFrame:
        """Values labelled as ``p`` is, and blank past each stage's last choice."""
        size = len(self.items)
        values = np.where(np.arange(size - 1)[:, np.newaxis] + np.arange(size) < size, values, np.nan)
        return pd.DataFrame(values, pd.RangeIndex(1, size, name="stage"), pd.RangeIndex(1, size + 1, name="choice"))


def refuse_many_items(n_items: int, name: str) -> None:
    """Refuse a table of chances by stage and choice that would be too large."""
    refuse_past(MAX_ITEMS, n_items, name, "plackett-luce takes any number.")


def form_of(distance: str, theta_by: ThetaBy | None) -> Form:
    """Which decomposition a user's options name."""
    one_of(distance, "The distance of a Generalized Mallows model", ("kendall", "cayley"))
    one_of(theta_by, "--theta-by", ("item", "stage"))
    if distance != "cayley":
        return theta_by or "item"
    if theta_by is not None:
        raise InputError("--theta-by chooses between the two forms for Kendall's distance. Cayley's has only one.")
    return "cayley"


def is_top_list(tiers: Codes) -> Mask:
    """Per row of tiers: whether it orders some items strictly, and puts all the others below them."""
    last = tiers.max(axis=1)
    return np.asarray((tiers.min(axis=1) >= 0) & ((tiers < last[:, np.newaxis]).sum(axis=1) == last))


def _sized(values: object, size: int, name: str, noun: str) -> list[object]:
    if isinstance(values, str | set | dict) or not isinstance(values, Iterable):
        raise InputError(f"Give {name} as a list of {counted(size, noun)}.")
    if len(given := list(values)) != size:
        raise InputError(f"For this centre, {name} needs {counted(size, noun)}, not {len(given):,}.")
    return given


def _centre_of(centre: Centre) -> tuple[pd.Index, Codes]:
    """The items, and their codes in the centre's order."""
    if isinstance(centre, pd.Series):
        if set(centre) != set(range(1, len(centre) + 1)):
            raise InputError(f"A centre given as a Series must hold each rank from 1 to {len(centre):,} once.")
        items, order = centre.index.rename(None), np.argsort(centre.to_numpy())
    elif isinstance(centre, list | tuple | range | np.ndarray | pd.Index) and all(
        isinstance(item, Hashable) for item in centre
    ):
        items, order = pd.Index(list(centre), tupleize_cols=False), np.arange(len(centre))
    else:
        raise InputError("Give the centre as a list of items, best first and without ties, or as a Series of ranks.")
    if len(items) < 2 or items.has_duplicates:
        raise InputError("A centre needs two items or more, each named once.")
    return items, order
