"""A user's own model as a program, with the way back to the user's names and variables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, overload

import numpy as np
from scipy.sparse import block_array, csr_array, vstack
from scipy.sparse.csgraph import connected_components

from rankopt.arrays import Codes, Floats, Mask, totals
from rankopt.solvers.programs.program import Answer, Program


def _no_codes() -> Codes:
    return np.zeros(0, dtype=int)


@dataclass
class Reading:
    """The program always minimises: the user's objective is negated if it ``is_maximised``."""

    program: Program
    is_maximised: bool
    #: For each row, the index of the named constraint whose own row it is; −1 for an auxiliary row.
    owner: Codes
    names: list[str]
    column_names: Sequence[str]
    #: The same for each cone and each opaque part.
    cone_owner: Codes = field(default_factory=_no_codes)
    opaque_owner: Codes = field(default_factory=_no_codes)
    #: The columns from this one on are auxiliary: they stand for parts of the user's expressions.
    first_auxiliary: int | None = None
    #: For the names with a nonlinear constraint, the least slack as the user wrote it. Their rows cannot tell, since an
    #: auxiliary variable need not be tight.
    nonlinear_slacks: dict[int, Callable[[Floats], float]] = field(default_factory=dict)
    writer: Callable[[Floats], None] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"writer": None}  # the user's variables live in one process only

    def slacks(self, values: Floats) -> Floats:
        """By name, the least slack in the constraint's own units: negative if it is broken, and at most 0 for ==."""
        slacks, is_owned = np.full(len(self.names), np.inf), self.owner >= 0
        np.minimum.at(slacks, self.owner[is_owned], self.program.rows.slack(values)[is_owned])
        for name, slack in self.nonlinear_slacks.items():
            slacks[name] = slack(values)
        return np.asarray(slacks + 0.0)

    def prices(self, answer: Answer) -> Floats:
        """By name, the rise of the minimum for each unit by which it is tightened; NaN if that is not known.

        For an equality it is the rise for each unit by which the right-hand side is raised.
        """
        if answer.prices is None:
            return np.full(len(self.names), np.nan)
        rows, is_owned = self.program.rows, self.owner >= 0
        price = answer.prices[: len(rows)]
        price = np.where(rows.low == rows.high, price, np.abs(price))
        prices = totals(self.owner[is_owned], price[is_owned], len(self.names))
        without_rows = np.r_[self.cone_owner, self.opaque_owner]
        prices[without_rows[without_rows >= 0]] = np.nan
        return prices

    def without(self, names: Iterable[str]) -> Program:
        """The program with these constraints left out. Its columns are the same."""
        program, unwanted = self.program, set(names)
        dropped = [index for index, name in enumerate(self.names) if name in unwanted]
        owner = np.r_[self.owner, self.cone_owner]
        is_kept = ~np.isin(owner, dropped)
        is_kept &= ~self._serving_only(~is_kept, is_kept & (owner >= 0))
        rows, cones = np.split(is_kept, [len(self.owner)])
        return replace(
            program,
            rows=program.rows[rows],
            cones=tuple(program.cones[index] for index in np.flatnonzero(cones)),
            opaque=tuple(program.opaque[index] for index in np.flatnonzero(~np.isin(self.opaque_owner, dropped))),
        )

    def _serving_only(self, is_dropped: Mask, is_needed: Mask) -> Mask:
        """The rows and cones that are tied, through auxiliary variables, to dropped ones and to nothing needed.

        They must go too: the cone behind log(x) ≥ 1 would still keep x positive.
        """
        program, first = self.program, self.first_auxiliary
        if first is None or first == len(program.variables):
            return np.zeros(len(is_dropped), dtype=bool)
        in_objective = program.cost[first:] != 0
        if program.quadratic is not None:
            in_objective |= program.quadratic.diagonal()[first:] != 0
        in_cones = [csr_array(abs(cone.matrix[:, first:]).sum(axis=0)[np.newaxis]) for cone in program.cones]
        uses = vstack([abs(program.rows.matrix[:, first:]), *in_cones], format="csr")
        blocks: list[list[Any]] = [[None, uses], [uses.T, None]]
        _, group = connected_components(block_array(blocks), directed=False)
        of_part, of_column = np.split(group, [len(is_dropped)])
        needed = np.r_[of_part[is_needed], of_column[in_objective]]
        return np.isin(of_part, of_part[is_dropped]) & ~np.isin(of_part, needed)

    def write_back(self, values: Floats) -> None:
        """Set the value of each of the user's variables. In another process there are none, and it does nothing."""
        if self.writer is not None:
            self.writer(values)


class ColumnNames(Sequence[str]):
    """Names such as "x[2,3]" for arrays of variables, each made when it is asked for: there may be millions."""

    def __init__(self, arrays: Sequence[tuple[str, tuple[int, ...]]], auxiliaries: int) -> None:
        self._arrays, self._auxiliaries = list(arrays), auxiliaries
        self._starts = np.cumsum([0, *(np.prod(shape, dtype=int) for _, shape in arrays)])

    def __len__(self) -> int:
        return int(self._starts[-1]) + self._auxiliaries

    def __iter__(self) -> Iterator[str]:
        for name, shape in self._arrays:
            yield from (_indexed(name, index) for index in np.ndindex(shape))
        yield from (f"aux_{index}" for index in range(self._auxiliaries))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    @overload
    def __getitem__(self, which: int) -> str: ...
    @overload
    def __getitem__(self, which: slice) -> list[str]: ...
    def __getitem__(self, which: int | slice) -> str | list[str]:
        if isinstance(which, slice):
            return [self[column] for column in range(len(self))[which]]
        column = range(len(self))[which]
        array = int(np.searchsorted(self._starts, column, side="right")) - 1
        place = column - int(self._starts[array])
        if array == len(self._arrays):
            return f"aux_{place}"
        name, shape = self._arrays[array]
        return _indexed(name, np.unravel_index(place, shape))


def _indexed(name: str, index: Sequence[object]) -> str:
    return f"{name}[{','.join(map(str, index))}]" if index else name
