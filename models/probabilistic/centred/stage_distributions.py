"""Distributions that build a ranking by independent choices about a centre: Generalized Mallows and multistage."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats, Mask
from rankopt.errors import InputError, counted
from rankopt.models.options import number, one_of
from rankopt.models.probabilistic.centred.centre import GivenCentre, centre_by_code
from rankopt.models.probabilistic.distribution import Parameters
from rankopt.models.probabilistic.figures import Figures, Sampling
from rankopt.models.probabilistic.mode import DistributionWithMode, Mode
from rankopt.solvers.permutations.decompositions import from_v, from_x, v_of, x_of
from rankopt.solvers.permutations.listing import inverse, refuse_past

ThetaBy: TypeAlias = Literal["item", "stage"]
Form: TypeAlias = Literal["item", "stage", "cayley"]

MAX_ITEMS = 1_000
#: The exact table of positions takes the cube of the items; past this it is sampled.
MAX_EXACT_POSITIONS = 500


class CentredStages(DistributionWithMode):
    """Stage j, from 0, takes one of n − j choices. ``form`` says how the choices and the centre make a ranking."""

    form: Form
    #: The log of the chance of each choice, by stage; −∞ past a stage's last. The last stage has the one choice.
    log_chances: Floats

    def __init__(self, centre: GivenCentre) -> None:
        self.items, self.centre = centre_by_code(centre)
        if len(self.items) < 2:
            raise InputError("A centre needs two items or more.")
        refuse_past(MAX_ITEMS, len(self.items), "This distribution", "plackett-luce takes any number.")
        self._centre_order = inverse(self.centre)

    def mode(self) -> Mode:
        """The likeliest choice at each stage, and of equally likely ones the first."""
        is_best = self.log_chances >= self.log_chances.max(axis=1, keepdims=True) - 1e-12
        order = self._orders(is_best.argmax(axis=1)[np.newaxis], np.random.default_rng(0))[0]
        return Mode(order, is_shared=bool(is_best.sum() > len(order)))

    def log_orders(self, orders: Codes) -> Floats:
        return np.asarray(self.log_chances[np.arange(len(self.items)), self._choices(orders)].sum(axis=1))

    def draw(self, size: int, rng: np.random.Generator) -> Codes:
        return self._orders(_drawn(self.log_chances, size, rng), rng)

    def draw_given(self, tiers: Codes, size: int, rng: np.random.Generator) -> Codes | None:
        if not self._bounds_choices(tiers[np.newaxis])[0]:
            return None
        return self._orders(_drawn(self._log_open_choices(tiers), size, rng), rng)

    def log_partial(self, tiers: Codes) -> Floats:
        """A ballot that only bounds each stage's choice has the product of the chances within those bounds."""
        value = super().log_partial(tiers)
        if (is_bounded := self._bounds_choices(tiers)).any():
            value[is_bounded] = self._log_bounded(tiers[is_bounded])
        return value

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
        return Figures((table if self.form == "stage" else table.T)[self.centre])

    def _bounds_choices(self, tiers: Codes) -> Mask:
        """Per row: whether all it says is a range for each stage's choice. By item, any row that lists all does."""
        if self.form == "stage":
            return is_top_list(tiers)
        return np.asarray((tiers >= 0).all(axis=1) & (self.form == "item"))

    def _choice_range(self, tiers: Codes) -> tuple[Codes, Codes]:
        """By row and stage, the first and last choice. They are those of the nearest and the furthest completion."""
        nearest, furthest = (np.argsort(tiers * len(self.items) + sign * self.centre, axis=1) for sign in (1, -1))
        first = self._choices(nearest)
        if self.form == "item":
            return first, self._choices(furthest)
        stage = np.arange(len(self.items))
        return first, np.where(stage < tiers.max(axis=1, keepdims=True), first, stage[::-1])

    def _log_open_choices(self, tiers: Codes) -> Floats:
        """``log_chances``, with −∞ for the choices that one row rules out."""
        (first, last), choice = self._choice_range(tiers[np.newaxis]), np.arange(len(self.items))
        return np.where((choice >= first.T) & (choice <= last.T), self.log_chances, -np.inf)

    def _log_bounded(self, tiers: Codes) -> Floats:
        size, value = len(self.items), np.zeros(len(tiers))
        first, last = self._choice_range(tiers)
        for logs, ranges in zip(self.log_chances, (first * size + last).T, strict=True):
            distinct, which = np.unique(ranges, return_inverse=True)
            sums = [np.logaddexp.reduce(logs[each // size : each % size + 1]) for each in distinct]
            value += np.array(sums)[which]
        return np.minimum(value, 0.0)

    def _choices(self, orders: Codes) -> Codes:
        if self.form == "stage":
            return v_of(self.centre[orders])
        return (v_of if self.form == "item" else x_of)(inverse(orders)[:, self._centre_order])

    def _orders(self, choices: Codes, rng: np.random.Generator) -> Codes:
        if self.form == "stage":
            return self._centre_order[from_v(choices)]
        return self._centre_order[
            inverse(from_v(choices) if self.form == "item" else from_x(np.minimum(choices, 1), rng))
        ]

    def _centre_ranks(self) -> "pd.Series[int]":
        return pd.Series(self.centre + 1, self.items.rename("item"), name="centre")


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
        self, centre: GivenCentre, theta: Iterable[float], distance: str = "kendall", theta_by: ThetaBy | None = None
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

    def __init__(self, centre: GivenCentre, p: "Iterable[Iterable[float]] | pd.DataFrame") -> None:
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


def form_of(distance: str, theta_by: ThetaBy | None) -> Form:
    """Which decomposition a user's options name."""
    one_of(distance or "", "The distance of a Generalized Mallows model", ("kendall", "cayley"))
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


def _drawn(log_chances: Floats, size: int, rng: np.random.Generator) -> Codes:
    """A column of choices for each stage, in proportion to its chances."""
    ladders = np.exp(log_chances - log_chances.max(axis=1, keepdims=True)).cumsum(axis=1)
    return np.column_stack([np.searchsorted(ladder / ladder[-1], rng.random(size), side="right") for ladder in ladders])


def _sized(values: object, size: int, name: str, noun: str) -> list[object]:
    if isinstance(values, str | set | dict) or not isinstance(values, Iterable):
        raise InputError(f"Give {name} as a list of {counted(size, noun)}.")
    if len(given := list(values)) != size:
        raise InputError(f"For this centre, {name} needs {counted(size, noun)}, not {len(given):,}.")
    return given
