"""What the models of paired comparisons share: a link from leads to outcomes, and perhaps a home advantage."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array

from rankopt.arrays import Codes, Floats, Sparse
from rankopt.errors import InputError, counted
from rankopt.instances import Comparisons, Instance
from rankopt.instances.labels import locate
from rankopt.models.options import whole_number
from rankopt.models.probabilistic.distribution import Distribution, Parameters
from rankopt.models.probabilistic.estimate import Estimate
from rankopt.models.probabilistic.games import Games
from rankopt.models.probabilistic.links import Link, Tally, weighted_sum
from rankopt.models.probabilistic.observations import checked_instance
from rankopt.models.probabilistic.score_model import ScoreModel, ScoreOptions
from rankopt.solvers.likelihood import Expansion


class PairedDistribution(Distribution):
    """The chances of each game, beside those of rankings, which know nothing of draws or of home."""

    link: Link
    lead_scores: Floats  #: by item; the link takes their differences
    log_home: float | None = None
    log_tie: float | None = None

    def game_probabilities(self, first: Hashable, second: Hashable, *, home: bool = False) -> pd.Series:
        """The chances of a win, a draw and a loss for the first item, which may be at ``home``."""
        return pd.Series(self._chances([(first, second)], home)[0], ["win", "draw", "loss"], name="chance")

    def sample_games(
        self, pairs: Iterable[tuple[Hashable, Hashable]], *, home: bool = False, seed: int = 0
    ) -> Comparisons:
        """One result, drawn at random, for each pair. The first item of each may be at ``home``."""
        pairs = list(pairs)
        chances, rng = self._chances(pairs, home), np.random.default_rng(whole_number(seed, "The seed"))
        outcome = 1 - (rng.random((len(pairs), 1)) > np.cumsum(chances, axis=1)[:, :2]).sum(axis=1)
        frame = pd.DataFrame(pairs, columns=["first", "second"]).assign(outcome=outcome)
        return Comparisons.from_frame(frame, first="first", second="second", outcome="outcome", home=home)

    def log_likelihood(self, data: Instance, *, draws: int | None = None, seed: int = 0) -> Estimate[float]:
        """That of the data's pairs, each taken as a game of its own."""
        with_home = self.log_home is not None
        games = Games.of(data, with_home=with_home, with_draws=self.link.has_tie, items=self.items)
        lead = self.lead_scores[games.first] - self.lead_scores[games.second]
        lead = lead if games.home is None else lead + games.home * (self.log_home or 0.0)
        return Estimate(weighted_sum(games.tally, self.link.log_chances(lead, self.log_tie or 0.0)), 0.0, "exact")

    def further_parameters(self) -> Parameters:
        """The home advantage and the tie parameter, as factors and as their logarithms."""
        logs = {name: value for name, value in (("home", self.log_home), ("tie", self.log_tie)) if value is not None}
        return {
            key: own for name, log in logs.items() for key, own in ((f"log_{name}", log), (name, float(np.exp(log))))
        }

    def _chances(self, pairs: list[tuple[Hashable, Hashable]], home: bool) -> Floats:
        if home and self.log_home is None:
            raise InputError("This fit has no home advantage. Fit it with home_advantage=True.")
        if not pairs or not all(isinstance(pair, tuple | list | np.ndarray) and len(pair) == 2 for pair in pairs):
            raise InputError("Give the games as a list of pairs of items.")
        first, second = (locate(self.items, side, noun="item", named_by="A game") for side in zip(*pairs, strict=True))
        lead = self.lead_scores[first] - self.lead_scores[second] + home * (self.log_home or 0.0)
        return np.asarray(np.exp(self.link.log_chances(lead, self.log_tie or 0.0)).T)


class PairedModel(ScoreModel):
    """The lead of i over j is d = s_i − s_j, plus h if i is at home. The parameters are s, then h, then τ."""

    link: ClassVar[Link]
    #: The name of s among the distribution's parameters.
    score_name: ClassVar[str] = "log_worth"

    def __init__(self, data: Instance, *, home_advantage: bool = False, **options: Unpack[ScoreOptions]) -> None:
        pairs, link = checked_instance(data).to_comparisons(), self.link
        self.games = Games.of(pairs, with_home=bool(home_advantage), with_draws=link.has_tie)
        self.further = ("log_home",) * bool(home_advantage) + ("log_tie",) * link.has_tie
        self.n_observations = float(sum(part.sum() for part in self.games.tally))
        draws = 0 if link.has_tie else float(pairs.count[pairs.margin == 0].sum())
        self.observed = "games, a draw being half a win and half a loss" if draws else "games"
        super().__init__(data, self.games.items, **options)
        if draws:
            self.notes.append(
                f"Each of {counted(round(draws), 'draw')} counts as half a win and half a loss. "
                "davidson and rao-kupper give draws a chance of their own."
            )
        if not isinstance(data, Comparisons) and np.diff(data.starts).max() > 2:
            self.notes.append(
                "Each judge's pairs are taken as independent games, so standard errors are too small. "
                "plackett-luce takes each ranking whole."
            )
        if pairs.kind != "outcomes":
            self.notes.append("Only who won counts, not by how much.")

    def expand(self, x: Floats) -> Expansion:
        design, squares, tally = self._records
        terms, last = self.link.terms(design @ x, float(x[-1]), tally), np.eye(1, self.size, self.size - 1)[0]
        cross = np.zeros(self.size) if terms.cross_bend is None else design.T @ terms.cross_bend

        def information(change: Floats) -> Floats:
            through_tie = cross * change[-1] + last * ((cross * change).sum() + terms.tie_bend * change[-1])
            return np.asarray(design.T @ (terms.bend * (design @ change)) + through_tie)

        def matrix() -> Sparse:
            border = csr_array(last[:, np.newaxis]) @ csr_array((cross + last * terms.tie_bend / 2)[np.newaxis])
            return csr_array(design.T @ diags_array(terms.bend) @ design + border + border.T)

        gradient, diagonal = design.T @ terms.slope + last * terms.tie_slope, squares.T @ terms.bend
        return Expansion(terms.value, gradient, information, diagonal + last * terms.tie_bend, matrix)

    def wins(self) -> tuple[Codes, Codes]:
        return self.games.wins()

    def further_obstacle(self) -> str | None:
        return self.games.runaway(self.link.has_tie)

    def start(self) -> Floats:
        """Each item's log-odds of not losing."""
        design, squares, tally = self._records
        lead, games = design.T @ (tally.wins - tally.losses), squares.T @ sum(tally)
        x = np.zeros(self.size)
        x[: len(self.items)] = np.log((games + lead + 1) / (games - lead + 1))[: len(self.items)]
        x[-1] += self.link.first_tie
        return x

    def named_errors(self, x: Floats, errors: Floats) -> Parameters:
        found: dict[str, Any] = {self.score_name: pd.Series(errors[: len(self.items)], self.items.rename("item"))}
        for name, log, error in zip(self.further, x[len(self.items) :], errors[len(self.items) :], strict=True):
            found |= {name: float(error), name.removeprefix("log_"): float(np.exp(log) * error)}
        return found

    def further_values(self, x: Floats) -> dict[str, float]:
        """``log_home`` and ``log_tie``, where the model has them."""
        return dict(zip(self.further, x[len(self.items) :].tolist(), strict=True))

    def _data_loglik(self, x: Floats, top: Expansion) -> float:
        return self.distribution(x).log_likelihood(self.data).value if self.prior else top.value

    def _stated(self, x: Any) -> Any:
        import cvxpy as cp

        design, _, tally = self._records
        self._refuse_to_state(design.shape[0])
        return self.link.stated(cp, design @ x, x[-1], tally)

    @cached_property
    def _records(self) -> tuple[Sparse, Sparse, Tally]:
        """The design matrix, its squares and the outcomes. A prior on h and τ is one more record, between equals."""
        games = self.games
        if self.prior and self.further:
            own = self.prior * np.array([1, self.link.has_tie, 1])
            tally = Tally(*(np.append(part, more) for part, more in zip(games.tally, own, strict=True)))
            home = None if games.home is None else np.append(games.home, 1.0)
            games = replace(
                games, first=np.append(games.first, 0), second=np.append(games.second, 0), home=home, tally=tally
            )
        design = games.design(self.size)
        squares = csr_array((np.abs(design.data), design.indices, design.indptr), shape=design.shape)
        return design, squares, games.tally
