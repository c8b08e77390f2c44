"""Programs made from a program: written out, scaled, with variables fixed, elastic, and of its endless directions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import block_diag, csr_array, diags_array, eye_array, hstack

from rankopt.arrays import Codes, Floats, Mask, Sparse
from rankopt.solvers.linear import Rows, Variables, widened
from rankopt.solvers.programs.program import AbsoluteTerms, Opaque, Program


def with_variables(program: Program, further: Variables, cost: Floats) -> Program:
    """The program with further variables, which appear in no row yet."""
    own, columns = len(program.variables), len(program.variables) + len(further)
    quadratic, lazy_rows = program.quadratic, program.lazy_rows
    if quadratic is not None:
        quadratic = csr_array(block_diag([quadratic, csr_array((len(further), len(further)))]))
    return replace(
        program,
        variables=Variables.joined([program.variables, further]),
        rows=Rows.stacked([program.rows], columns),
        cost=np.r_[program.cost, cost],
        quadratic=quadratic,
        cones=tuple(replace(cone, matrix=widened(cone.matrix, columns)) for cone in program.cones),
        lazy_rows=None if lazy_rows is None else lambda values: Rows.stacked([lazy_rows(values[:own])], columns),
    )


def written_out(program: Program) -> Program:
    """Each absolute term as weight × (over + under), with the row v[first] − v[second] − over + under = target.

    All the ``over`` follow the program's own variables, and then all the ``under``. The rows follow its own rows.
    """
    terms = program.absolute
    if terms is None:
        return program
    identity = eye_array(len(terms), format="csr")
    matrix = csr_array(hstack([terms.matrix(len(program.variables)), -identity, identity]))
    wider = with_variables(program, Variables.of(2 * len(terms), 0.0), np.r_[terms.weight, terms.weight])
    return replace(wider, absolute=None).with_rows(Rows(matrix, terms.target, terms.target))


def scaled(program: Program) -> tuple[Program, Floats, float]:
    """The program with rows and objective divided by units that bring them near 1, and those units.

    Solvers' tolerances are absolute. The units are powers of 2, so that dividing by them loses nothing.
    """
    rows, terms = program.rows, program.absolute
    row_units = _row_units(rows.matrix)
    costs = np.abs(program.cost if terms is None else np.r_[program.cost, terms.weight])
    if program.quadratic is not None and program.is_quadratic:
        costs = program.quadratic.diagonal()
    costs = costs[costs > 0]
    unit = float(np.exp2(np.round(np.log2(max(np.median(costs), 1e-6 * costs.max()))))) if len(costs) else 1.0
    rescaled = replace(
        program,
        rows=Rows(csr_array(diags_array(1 / row_units) @ rows.matrix), rows.low / row_units, rows.high / row_units),
        cost=program.cost / unit,
        constant=program.constant / unit,
        quadratic=csr_array(program.quadratic / unit)
        if program.quadratic is not None and program.is_quadratic
        else None,
        absolute=replace(terms, weight=terms.weight / unit) if terms is not None and len(terms) else None,
    )
    return rescaled, row_units, unit


def _row_units(matrix: Sparse) -> Floats:
    """The geometric mean of each row's largest and smallest entry, so that a big M does not drown the others."""
    entries = abs(matrix)
    entries.eliminate_zeros()
    is_filled, units = np.diff(entries.indptr) > 0, np.ones(matrix.shape[0])
    if is_filled.any():
        starts = entries.indptr[:-1][is_filled]
        largest, smallest = np.maximum.reduceat(entries.data, starts), np.minimum.reduceat(entries.data, starts)
        units[is_filled] = np.maximum(np.sqrt(largest) * np.sqrt(smallest), 1e-5 * largest)
    return np.asarray(np.exp2(np.round(np.log2(units))))


@dataclass(frozen=True)
class Restriction:
    """A program over the ``kept`` columns of another, whose remaining variables are constants."""

    program: Program
    kept: Codes
    kept_rows: Mask
    constants: Floats  #: a value for every column of the other program; 0 for those kept

    def expanded(self, values: Floats) -> Floats:
        return _expanded(self.constants, self.kept, values)


def restricted(program: Program, *, keep_broken: bool = True) -> Restriction:
    """Substitute the variables whose bounds are equal, and drop the rows that are left with none.

    Such a row stays if it is broken, so that the program stays infeasible, unless ``keep_broken`` is off.
    """
    variables, terms = program.variables, program.absolute
    is_kept, constant = variables.lower != variables.upper, program.constant
    if terms is not None:
        is_open = is_kept[terms.first] | is_kept[terms.second]
        constant += float(
            terms.weight[~is_open] @ np.abs(terms.residual(np.where(is_kept, 0, variables.lower))[~is_open])
        )
        first, second = terms.first[is_open], terms.second[is_open]
        is_kept[first] = is_kept[second] = True  # a term needs both of its columns
        place = np.cumsum(is_kept) - 1
        terms = AbsoluteTerms(place[first], place[second], terms.target[is_open], terms.weight[is_open])
    kept, constants = np.flatnonzero(is_kept), np.where(is_kept, 0.0, variables.lower)

    def substituted(rows: Rows) -> tuple[Rows, Mask]:
        matrix = widened(rows.matrix, len(constants))
        shift = matrix @ constants
        left = Rows(csr_array(matrix[:, kept]), rows.low - shift, rows.high - shift)
        is_needed = abs(left.matrix).sum(axis=1) > 0
        if keep_broken:
            is_needed |= np.maximum(left.low, -left.high) > 1e-12 * (abs(matrix) @ np.abs(constants))
        return left[is_needed], is_needed

    cost, quadratic, lazy_rows = program.cost[kept], program.quadratic, program.lazy_rows
    constant += float(program.cost @ constants)
    if quadratic is not None:
        pull = quadratic @ constants
        cost, constant = cost + 2 * pull[kept], constant + float(constants @ pull)
        quadratic = csr_array(quadratic[kept][:, kept])
    cones = [
        replace(cone, matrix=csr_array(cone.matrix[:, kept]), offset=cone.offset + cone.matrix @ constants)
        for cone in program.cones
    ]
    opaque = [
        Opaque(partial(_opaque_over, part, constants, kept), part.low, part.high)
        for part in program.opaque
        if keep_broken or part.columns is None or is_kept[list(part.columns)].any()
    ]
    rows, kept_rows = substituted(program.rows)
    smaller = Program(variables[kept], rows, cost, constant, quadratic, terms or None, tuple(cones), tuple(opaque))
    if lazy_rows is not None:
        smaller = replace(smaller, lazy_rows=lambda v: substituted(lazy_rows(_expanded(constants, kept, v)))[0])
    return Restriction(smaller, kept, kept_rows, constants)


def _expanded(constants: Floats, kept: Codes, values: Floats) -> Floats:
    everything = constants.copy()
    everything[kept] = values
    return everything


def _opaque_over(part: Opaque, constants: Floats, kept: Codes, values: Sequence[Any]) -> Any:
    everything = constants.tolist()
    for place, column in enumerate(kept):
        everything[column] = values[place]
    return part.expression(everything)


def elastic(program: Program) -> Program:
    """Minimise the total breach. Further variables raise each row, then lower each row, then enter each cone."""
    own, count = len(program.variables), len(program.rows)
    further = 2 * count + sum(cone.count for cone in program.cones)
    wider = with_variables(program.without_objective(), Variables.of(further, 0.0), np.ones(further))
    identity = eye_array(count, format="csr")
    matrix = widened(csr_array(hstack([program.rows.matrix, identity, -identity])), own + further)
    cones, column = [], own + 2 * count
    for cone in wider.cones:
        entry = np.arange(len(cone.offset))
        inward = csr_array((cone.centre, (entry, column + entry // cone.size)), shape=cone.matrix.shape)
        cones.append(replace(cone, matrix=csr_array(cone.matrix + inward)))
        column += cone.count
    return replace(wider, rows=replace(program.rows, matrix=matrix), cones=tuple(cones))


def recession(program: Program) -> Program:
    """The directions in which values can move for ever, within a unit box. Its minimum is negative if one pays."""

    def through_origin(side: Floats) -> Floats:
        return np.where(np.isfinite(side), 0.0, side)

    variables, rows, terms = program.variables, program.rows, program.absolute
    lower, upper = np.maximum(through_origin(variables.lower), -1), np.minimum(through_origin(variables.upper), 1)
    directions = Program(
        Variables.of(len(variables), lower, upper),
        Rows(rows.matrix, through_origin(rows.low), through_origin(rows.high)),
        program.cost,
        absolute=None if terms is None else replace(terms, target=np.zeros(len(terms))),
        cones=tuple(replace(cone, offset=np.zeros(len(cone.offset))) for cone in program.cones),
    )
    return directions if program.quadratic is None else directions.with_rows(Rows.of(program.quadratic, 0.0, 0.0))
