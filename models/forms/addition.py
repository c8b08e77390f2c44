"""What a user added to a form, as plain data."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from rankopt.arrays import Floats, Sparse
from rankopt.errors import InputError, quoted
from rankopt.models.standings import Standing
from rankopt.solvers.programs.reading import Reading

#: The last of a reading's constraints holds those that the user did not write.
DEFINITIONS = "the rows that define the form's own variables"
#: A slack within this share of the size of a constraint's terms is none. Solvers are less exact on cones.
BINDING = {"rows": 1e-9, "cones": 1e-6}


@dataclass(frozen=True)
class Addition:
    """The first columns of the ``reading`` are the variables whose meaning the model knows."""

    reading: Reading
    has_objective: bool  #: the reading's objective is the one to use; else it has none, and the model's own holds
    replaces_objective: bool  #: that objective is the user's
    has_anchor: bool
    #: The ids of the user's own cvxpy variables.
    variable_ids: frozenset[int] = frozenset()

    def __post_init__(self) -> None:
        program = self.reading.program
        self.reading.program = replace(program, rows=program.rows.without_residue())
        variables = program.variables
        if (is_empty := variables.is_integer & (np.ceil(variables.lower - 1e-9) > variables.upper + 1e-9)).any():
            name = quoted(self.reading.column_names[int(is_empty.argmax())])
            raise InputError(f"No whole number lies within the bounds of the variable {name}.")

    @staticmethod
    def with_hidden(constraints: dict[str, list[Any]], definitions: list[Any]) -> dict[str, list[Any]]:
        """The constraints to read."""
        if DEFINITIONS in constraints:
            raise InputError(f"Give the constraint {quoted(DEFINITIONS)} another name.")
        return constraints | {DEFINITIONS: definitions}

    @property
    def names(self) -> list[str]:
        """Those of the user's constraints."""
        return self.reading.names[:-1]

    @property
    def has_definitions(self) -> bool:
        """Whether rows of the model came along, which belong to none of the user's constraints."""
        return bool((self.reading.owner == len(self.names)).any())

    @property
    def sense(self) -> str | None:
        """That of the user's objective, if there is one."""
        if not self.replaces_objective:
            return None
        return "max" if self.reading.is_maximised else "min"

    @property
    def is_linear(self) -> bool:
        program = self.reading.program
        return program.quadratic is None and not program.cones and not program.opaque

    @cached_property
    def pattern(self) -> Sparse:
        """A row for each part of the constraints, with entries in the columns that it ties together."""
        program = self.reading.program
        parts = [program.rows.matrix, *(cone.matrix for cone in program.cones)]
        for part in program.opaque:
            columns = np.arange(len(program.cost)) if part.columns is None else np.unique(part.columns)
            parts.append(csr_array((np.ones(len(columns)), columns, [0, len(columns)]), (1, len(program.cost))))
        pattern: Sparse = vstack(parts + ([] if program.quadratic is None else [program.quadratic]), format="csr")
        pattern.eliminate_zeros()
        return pattern

    def standings(self, values: Floats, prices: Floats | None = None) -> list[Standing]:
        """How the values of the reading's columns stand to each of the user's constraints."""
        reading, count = self.reading, len(self.names)
        owned, size = reading.owner >= 0, np.zeros(count + 1)
        np.maximum.at(size, reading.owner[owned], (abs(reading.program.rows.matrix) @ np.abs(values))[owned])
        for cone, owner in zip(reading.program.cones, reading.cone_owner, strict=True):
            size[owner] = max(size[owner], (abs(cone.matrix) @ np.abs(values) + np.abs(cone.offset)).max())
        share = BINDING["rows" if self.is_linear else "cones"]
        slack = reading.slacks(values)[:count]
        binding = slack <= share * size[:count]
        slack = np.where(binding, 0.0, np.where(np.isinf(slack), np.nan, slack))
        price = (
            np.full(count, np.nan)
            if prices is None
            else np.where(binding | np.isnan(prices[:count]), prices[:count], 0.0)
        )
        return list(map(Standing, self.names, slack, binding, price))
