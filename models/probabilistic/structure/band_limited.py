"""Data or a distribution, smoothed by keeping only the low bands of its spectrum."""

from collections.abc import Iterable

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.errors import InputError
from rankopt.models.probabilistic.distribution import Distribution, Parameters
from rankopt.models.probabilistic.figures import Sampling
from rankopt.models.probabilistic.structure.arguments import Analysed
from rankopt.models.probabilistic.structure.spectrum import Spectrum, fourier_transform
from rankopt.solvers.permutations.fourier_filter import nearest_chances
from rankopt.solvers.permutations.listing import all_orders, index_of, inverse


class BandLimitedDistribution(Distribution):
    """The distribution nearest, in least squares, to the Fourier coefficients of another up to a band.

    Those alone sum to 1 but may be negative. If so, one amount is taken from every value and the negative ones become
    zero, which gives the nearest distribution and never adds to the squared error.

    Args:
        data: Votes, a distribution, a fit or a spectrum.
        band: From 0 to n − 1.
    """

    spectrum: Spectrum  #: its inverse is the approximation as it comes, negative values and all
    negative_mass: float
    error: float  #: the total variation distance from the original: the most by which the chance of any event differs
    lost_share: float  #: the share of the original's sum of squares that lies in the bands left out

    def __init__(self, data: Analysed | Spectrum, band: int) -> None:
        whole = fourier_transform(data)
        if not whole.total > 0:
            raise InputError("This spectrum has no positive total, so it is not that of a distribution.")
        scaled = {shape: matrix / whole.total for shape, matrix in whole.coefficients.items()}
        self.items, self.band = whole.items, band
        self.spectrum = Spectrum(whole.items, scaled, whole.notes).truncated(band)
        target, raw = whole.values() / whole.total, self.spectrum.values()
        self.table = nearest_chances(raw)
        self.negative_mass = float(np.abs(raw[raw < -1e-15]).sum())  # less than that is rounding
        self.error = float(np.abs(self.table - target).sum() / 2)
        self.lost_share = float(np.sum((raw - target) ** 2) / np.sum(target**2))
        self.notes = (*whole.notes, *self._own_notes())

    def _own_notes(self) -> Iterable[str]:
        yield f"Up to band {self.band}, the chance of any event is within {self.error:.3g} of the original's."
        if self.negative_mass:
            yield (
                f"The approximation had negative values, {self.negative_mass:.3g} in all. It is moved to the nearest "
                f"distribution, in which {np.sum(self.table == 0):,} of {len(self.table):,} orders have no chance."
            )

    @property
    def parameters(self) -> Parameters:
        return {"band": float(self.band)}

    def log_orders(self, orders: Codes) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.table[index_of(orders)])

    def draw(self, size: int, rng: np.random.Generator) -> Codes:
        return all_orders(len(self.items))[rng.choice(len(self.table), size, p=self.table)].astype(np.int64)

    def population(self, sampling: Sampling) -> tuple[Codes, Floats, str]:
        return inverse(all_orders(len(self.items))), self.table, "exact"

    def __repr__(self) -> str:
        return "\n".join((f"Band-limited distribution of {len(self.items)} items", *self.notes))
