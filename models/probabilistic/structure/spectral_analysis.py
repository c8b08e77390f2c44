"""Diaconis's spectral analysis (1989): an analysis of variance for the counts of the n! orders."""

from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np
import pandas as pd

from rankopt.arrays import totals
from rankopt.errors import InputError, quoted
from rankopt.models.probabilistic.figures import by_rank
from rankopt.models.probabilistic.structure.arguments import Analysed
from rankopt.models.probabilistic.structure.spectrum import Spectrum, fourier_transform
from rankopt.solvers.permutations.fourier import Partition
from rankopt.solvers.permutations.fourier_filter import first_order
from rankopt.solvers.permutations.listing import all_orders


@dataclass(frozen=True, eq=False, repr=False)
class SpectralDecomposition:
    """The counts of the orders as a sum of orthogonal parts, one for each partition of n."""

    spectrum: Spectrum

    @property
    def notes(self) -> tuple[str, ...]:
        return self.spectrum.notes

    @property
    def table(self) -> pd.DataFrame:
        """By partition, written as "3,2": its band, the dimension of its part, and the part's sum of squares."""
        n_items, squares = len(self.spectrum.items), self.spectrum.sums_of_squares()
        columns = {
            "band": [n_items - shape[0] for shape in squares],
            "dimension": [matrix.size for matrix in self.spectrum.coefficients.values()],
            "sum_of_squares": list(squares.values()),
        }
        return pd.DataFrame(columns, pd.Index([_name(shape) for shape in squares], name="partition"))

    @property
    def first_order_counts(self) -> pd.DataFrame:
        """How often each item, by row, has each rank, by column."""
        items = self.spectrum.items
        return by_rank(items, first_order(self.spectrum.coefficients, len(items)))

    @property
    def first_order_effects(self) -> pd.DataFrame:
        """Those counts, less what they would be if all orders were equally likely."""
        return self.first_order_counts - self.spectrum.total / len(self.spectrum.items)

    @property
    def second_order_effects(self) -> pd.DataFrame:
        """How often two items hold two ranks, either way round, beyond what the first order explains."""
        return self._pair_effects((len(self.spectrum.items) - 2, 2), is_ordered=False)

    @property
    def ordered_second_order_effects(self) -> pd.DataFrame:
        """How often two items hold two ranks, in that order, beyond what the effects above explain."""
        return self._pair_effects((len(self.spectrum.items) - 2, 1, 1), is_ordered=True)

    def projection(self, partition: Partition | str) -> pd.Series:
        """One part, by order. The parts sum to the counts."""
        name = _name(partition) if isinstance(partition, tuple | list) else str(partition).replace(" ", "")
        shapes = {_name(shape): shape for shape in self.spectrum.coefficients}
        if name not in shapes:
            raise InputError(f"The partition must be one of {'; '.join(shapes)}, not {quoted(name)}.")
        return self._part(shapes[name]).inverse()

    def _part(self, shape: Partition) -> Spectrum:
        """Zero where there are too few items for the shape: the lower bands then explain everything."""
        coefficients = self.spectrum.coefficients
        return Spectrum(self.spectrum.items, {shape: coefficients[shape]} if shape in coefficients else {})

    def _pair_effects(self, shape: Partition, *, is_ordered: bool) -> pd.DataFrame:
        items, values = self.spectrum.items, self._part(shape).values()
        n_items, orders = len(items), all_orders(len(items)).astype(np.int16)
        listed = permutations(range(n_items), 2) if is_ordered else combinations(range(n_items), 2)
        first, second = np.array(list(listed), dtype=int).reshape(-1, 2).T
        table = np.zeros((len(first), len(first)))
        for column, (one, other) in enumerate(zip(first, second, strict=True)):
            held = totals(orders[:, one] * n_items + orders[:, other], values, n_items**2).reshape(n_items, n_items)
            table[:, column] = (held if is_ordered else held + held.T)[first, second]
        rows = pd.MultiIndex.from_arrays([items[first], items[second]], names=["item", "other item"])
        columns = pd.MultiIndex.from_arrays([first + 1, second + 1], names=["rank", "other rank"])
        return pd.DataFrame(table, rows, columns)

    def __repr__(self) -> str:
        return "\n".join((self.table.to_string(), *self.notes))


def spectral_decomposition(data: Analysed | Spectrum) -> SpectralDecomposition:
    """Split the counts of the orders, or a distribution's chances, into the effects of items, of pairs, and so on."""
    return SpectralDecomposition(fourier_transform(data))


def _name(shape: Partition) -> str:
    return ",".join(map(str, shape))
