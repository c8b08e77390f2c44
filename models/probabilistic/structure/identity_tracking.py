"""Who is on which track? A Bayesian filter held as Fourier coefficients (Huang, Guestrin and Guibas, 2009)."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats
from rankopt.errors import InputError, TooLargeError, quoted
from rankopt.models.options import number, whole_number
from rankopt.models.probabilistic.estimate import Estimate
from rankopt.models.probabilistic.structure.arguments import checked_labels, distinct_codes
from rankopt.models.probabilistic.structure.spectrum import by_order
from rankopt.solvers.permutations import fourier, fourier_filter
from rankopt.solvers.permutations.listing import all_orders, refuse_past

MAX_TRACKS = 100
#: Numbers in all the coefficients: enough for band 2 with 39 tracks, or band 3 with 15.
MAX_NUMBERS = 1_000_000
#: A chance below this share of the largest cannot be told from the rounding in the coefficients.
ROUNDING = 1e-14


class IdentityTracker:
    """A belief about which identity is on each track, one to one. Each step changes it in place.

    Args:
        identities: Who is being followed.
        tracks: As many labels; by default 1, 2, and so on.
        start: The identity on each track where it is known. The others are equally likely anywhere else.
        band: Keep only the coefficients up to this band. By default all are kept, and the filter is exact.
    """

    def __init__(
        self,
        identities: Iterable[Hashable],
        tracks: Iterable[Hashable] | None = None,
        *,
        start: Mapping[Any, Hashable] | None = None,
        band: int | None = None,
    ) -> None:
        self.identities = _labels(identities, "identities", "identity")
        n = len(self.identities)
        self.tracks = _labels(range(1, n + 1) if tracks is None else tracks, "tracks", "track")
        if n < 2 or len(self.tracks) != n:
            raise InputError(f"Give two identities or more, and a track for each, not {n:,} and {len(self.tracks):,}.")
        self.band = _checked_band(band, n)
        known = _mapping({} if start is None else start, "Give the start as a dict from track to identity.")
        places, first = _codes(self.tracks, known, "The start"), np.zeros(n, dtype=int)
        first[places] = _codes(self.identities, known.values(), "The start")
        unknown = np.setdiff1d(np.arange(n), places)
        first[unknown] = np.setdiff1d(np.arange(n), first[places])
        #: By partition. A permutation sends a track's position in ``tracks`` to its identity's in ``identities``.
        self.coefficients = {shape: fourier.representation(shape, first) for shape in fourier.partitions(n, self.band)}
        if len(unknown):
            self.coefficients = fourier_filter.shuffled(self.coefficients, unknown, n)
        self._reach = min(len(known), n - 1)  # the true belief has no coefficient past this band
        self._exact_band = self.band  # the coefficients are the true ones up to this band

    def predict(self, moves: Iterable[tuple[Mapping[Any, Hashable], float]]) -> None:
        """At most one of these moves happens, each by its chance. This step adds no error at any band.

        A move such as ``{1: 2, 2: 3, 3: 1}`` takes whoever is on track 1 to track 2, and so on.
        """
        usage, steps = "Give the moves as a list of pairs, such as [({1: 2, 2: 1}, 0.3)].", []
        for pair in moves if isinstance(moves, Iterable) else [moves]:
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise InputError(usage)
            move, comes_from = _mapping(pair[0], usage), np.arange(len(self.tracks))
            left, entered = _codes(self.tracks, move, "A move"), _codes(self.tracks, move.values(), "A move")
            if len(empty := np.setdiff1d(left, entered)):
                raise InputError(f"A move leaves the track {quoted(self.tracks[empty[0]])} with nobody on it.")
            comes_from[entered] = left
            steps.append((comes_from, number(pair[1], "The chance of a move", most=1)))
        if (total := sum(chance for _, chance in steps)) > 1 + 1e-9:
            raise InputError(f"The chances of the moves sum to {total:.10g}, which is more than 1.")
        steps.append((np.arange(len(self.tracks)), 1 - total))
        self.coefficients = fourier_filter.convolved(self.coefficients, steps)

    def swap(self, track: Hashable, other: Hashable, chance: float = 0.5) -> None:
        """Predict: these two tracks may have changed identities."""
        _codes(self.tracks, [track, other], "A swap")
        self.predict([({track: other, other: track}, chance)])

    def mix(self, tracks: Iterable[Hashable], chance: float = 1.0) -> None:
        """Predict: by this chance, these tracks were shuffled, with every outcome equally likely."""
        places, chance = _codes(self.tracks, tracks, "A mix"), number(chance, "The chance", most=1)
        if len(places) < 2:
            raise InputError("A mix takes two tracks or more.")
        mixed = fourier_filter.shuffled(self.coefficients, places, len(self.tracks))
        self.coefficients = {
            shape: (1 - chance) * old + chance * mixed[shape] for shape, old in self.coefficients.items()
        }

    def observe(self, track: Hashable, likelihood: Mapping[Any, float], *, others: float | None = None) -> None:
        """Condition on a reading at one track.

        Args:
            track: Where the reading was taken.
            likelihood: By identity, the chance of this reading if that identity is on the track. Only ratios matter.
            others: The same for each identity that is not named.
        """
        n, place = len(self.tracks), int(_codes(self.tracks, [track], "The reading")[0])
        given = _mapping(likelihood, "Give the likelihood as a dict by identity.")
        named = _codes(self.identities, given, "The likelihood")
        if others is None and len(named) < n:
            raise InputError("Give a likelihood for every identity, or others= for those left out (0 rules them out).")
        weights = np.full(n, 0.0 if others is None else number(others, "A likelihood"))
        weights[named] = [number(value, "A likelihood") for value in given.values()]
        weights /= weights.max() or 1.0
        if self.band == n - 1:
            found = self._times(weights[all_orders(n)[:, place]])
        else:
            found = fourier_filter.weighted(self.coefficients, place, weights)
        self._accept(found, degree=1)

    def condition(self, likelihood: Callable[[dict[Any, Any]], float]) -> None:
        """Condition on any reading. ``likelihood`` is called with each of the n! dicts from track to identity."""
        n, tracks = len(self.tracks), self.tracks.tolist()
        refuse_past(fourier.MAX_TRANSFORMED, n, "A likelihood of all tracks at once", "Use observe, a track at a time.")
        if not callable(likelihood):
            raise InputError("Give the likelihood as a function of a dict from track to identity, or use observe.")
        states = np.array(self.identities.tolist(), dtype=object)[all_orders(n)]
        answers = (likelihood(dict(zip(tracks, state, strict=True))) for state in states)
        weights = np.array([number(bool(x) if isinstance(x, np.bool_) else x, "A likelihood") for x in answers])
        self._accept(self._times(weights / (weights.max() or 1.0)), degree=n - 1)

    def marginals(self) -> Estimate[pd.DataFrame]:
        """The chance that each identity, by row, is on each track, by column.

        Once the bands left out have had a say, no bound is known but that a chance lies from 0 to 1, and ``error``
        is that bound.
        """
        table = fourier_filter.first_order(self.coefficients, len(self.tracks)).clip(0, 1)
        value = pd.DataFrame(table, self.identities, self.tracks)
        if self._exact_band >= 1:
            return Estimate(value, value * 0.0, "exact")
        error = pd.DataFrame(np.maximum(table, 1 - table), self.identities, self.tracks)
        return Estimate(value, error, f"approximate, from the coefficients up to band {self.band}")

    def assignment(self) -> pd.Series:
        """The identity on each track, one to one, that is expected to get the most tracks right."""
        from scipy.optimize import linear_sum_assignment

        _, chosen = linear_sum_assignment(self.marginals().value.to_numpy().T, maximize=True)
        return pd.Series(self.identities[chosen], self.tracks)

    def probabilities(self) -> pd.Series:
        """The chance of every assignment, from an exact filter. The index has a level for each track."""
        if self.band < len(self.tracks) - 1:
            raise InputError("A band-limited tracker does not know each assignment's chance. Ask for its marginals.")
        return by_order(self._values(), self.identities, self.tracks)

    def __repr__(self) -> str:
        return repr(self.marginals())

    def _values(self) -> Floats:
        values = fourier.inverse_transform(self.coefficients, len(self.tracks))
        if self.band == len(self.tracks) - 1:  # else a run of readings could make a real chance of the rounding
            values[values < ROUNDING * values.max()] = 0.0
        return values

    def _times(self, weights: Floats) -> fourier.Coefficients:
        found = fourier.transform(self._values() * weights)
        return {shape: found[shape] for shape in self.coefficients}

    def _accept(self, found: fourier.Coefficients, degree: int) -> None:
        """Scale the product of the belief and a likelihood, which has no coefficient past the band ``degree``."""
        n = len(self.tracks)
        evidence = found[(n,)].item()
        if evidence <= (0.0 if self.band == n - 1 else math.sqrt(ROUNDING)):
            remedy = "" if self._exact_band >= 1 else ", or raise the band"
            raise InputError(f"This reading has no chance under the present belief. Let it be wrong sometimes{remedy}.")
        if self._reach > self.band:
            self._exact_band = max(self._exact_band - degree, 0)
        self._reach = min(self._reach + degree, n - 1)
        scaled = {shape: matrix / evidence for shape, matrix in found.items()}
        self.coefficients = fourier_filter.repaired(scaled, n, self._exact_band)


def _checked_band(band: int | None, n: int) -> int:
    if band is None:
        refuse_past(fourier.MAX_TRANSFORMED, n, "Exact tracking", "Give band=2 or band=1 for a band-limited filter.")
        return n - 1
    refuse_past(MAX_TRACKS, n, "Identity tracking", "Split the tracks into groups that never meet.")
    for level in range(1, whole_number(band, "The band", least=1, most=n - 1) + 1):
        if sum(fourier.dimension(shape) ** 2 for shape in fourier.partitions(n, level)) > MAX_NUMBERS:
            raise TooLargeError(f"With {n} tracks, the band can be at most {level - 1}, not {band}.")
    return int(band)


def _labels(labels: Iterable[Hashable], named_by: str, noun: str) -> pd.Index:
    index = pd.Index(checked_labels(labels, named_by, noun), name=noun, tupleize_cols=False)
    if index.has_duplicates:
        raise InputError(f"The {noun} {quoted(index[index.duplicated()][0])} is named twice.")
    return index


def _codes(labels: pd.Index, wanted: Iterable[Hashable], named_by: str) -> Codes:
    return distinct_codes(labels, wanted, named_by, str(labels.name))


def _mapping(given: object, usage: str) -> dict[Any, Any]:
    if not isinstance(given, Mapping | pd.Series):
        raise InputError(usage)
    return dict(given.items())
