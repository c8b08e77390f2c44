"""Reading a user's cvxpy objective and constraints as a program, through cvxpy's own conic form."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Equality, Inequality, NonNeg, NonPos, Zero
from scipy.sparse import coo_array, csr_array

from rankopt.arrays import Codes, Floats, Sparse
from rankopt.errors import InputError, quoted
from rankopt.solvers.linear import Rows, Variables
from rankopt.solvers.programs.cvxpy_stand_ins import StandIn, StandIns, domain_of, set_values
from rankopt.solvers.programs.program import Cone, Program
from rankopt.solvers.programs.reading import ColumnNames, Reading

_OBJECTIVE = "The objective"


def read_cvxpy(objective: Any | None, constraints: Mapping[str, Sequence[Any]], known: Sequence[Any]) -> Reading:
    """The known variables take the first columns, each in C order. No objective is one of 0."""
    if objective is not None and not isinstance(objective, cp.Minimize | cp.Maximize):
        raise InputError("The objective must be cvxpy.Minimize(...) or cvxpy.Maximize(...).")
    titles = [f"The constraint {quoted(name)}" for name in constraints]
    groups = [list(group) for group in constraints.values()]
    for title, group in zip(titles, groups, strict=True):
        for constraint in group:
            _require_constraint(constraint, title)
    goal = cp.Constant(0.0) if objective is None else objective.args[0]
    stand_ins = StandIns([goal, *(side for group in groups for each in group for side in each.args)], known)

    is_maximised = isinstance(objective, cp.Maximize)
    goal = stand_ins.copy(-goal if is_maximised else goal, _OBJECTIVE)
    if not goal.is_convex():
        raise InputError(_not_convex(_OBJECTIVE))
    copies = [[_copy(each, stand_ins, title) for each in group] for title, group in zip(titles, groups, strict=True)]
    try:
        reading = _read(goal, copies, stand_ins)
    except _UnreadableError as error:
        raise _blame(error, goal, dict(zip(titles, copies, strict=True)), stand_ins) from None

    used = list(stand_ins.by_id.values())
    for name, group in enumerate(copies):
        if not all(_is_linear(each) for each in group):
            reading.nonlinear_slacks[name] = partial(_least_slack, group, used)
    return replace(reading, is_maximised=is_maximised, names=list(constraints), writer=_writer(stand_ins))


class _UnreadableError(Exception):
    """The end of a sentence that says what is wrong with some part of the model."""


def _blame(error: _UnreadableError, goal: Any, copies: dict[str, list[Any]], stand_ins: StandIns) -> InputError:
    """Find the part at fault by reading each alone."""
    parts = [(_OBJECTIVE, goal, []), *((title, cp.Constant(0.0), [group]) for title, group in copies.items())]
    for title, own_goal, groups in parts:
        try:
            _read(own_goal, groups, stand_ins)
        except _UnreadableError as own_error:
            return InputError(f"{title} {own_error}.")
    return InputError(f"The model {error}.")


def _not_convex(title: str) -> str:
    return f"{title} is not convex by cvxpy's rules (DCP). Restate it, or write it in Pyomo."


def _require_constraint(constraint: Any, title: str) -> None:
    if isinstance(constraint, bool | np.bool_):
        raise InputError(f"{title} is just {constraint}: it compares numbers, and no variable appears in it.")
    if not isinstance(constraint, cp.Constraint):
        raise InputError(f"{title} is not a cvxpy constraint, such as x >= 1, but a {type(constraint).__name__}.")
    if not isinstance(constraint, Equality | Zero | Inequality | NonPos | NonNeg | cp.SOC | cp.ExpCone):
        raise InputError(f"{title} is of a kind that is not supported ({type(constraint).__name__}).")


def _copy(constraint: Any, stand_ins: StandIns, title: str) -> Any:
    """A new constraint over the stand-ins. Its id is new too, so one that has two names is two constraints."""
    sides = [stand_ins.copy(side, title) for side in constraint.args]
    if isinstance(constraint, cp.SOC):
        copy = cp.SOC(*sides, axis=constraint.axis)
    elif isinstance(constraint, cp.ExpCone):
        copy = cp.ExpCone(*sides)
    else:
        left, right = sides if len(sides) == 2 else (sides[0], 0)
        if isinstance(constraint, Equality | Zero):
            copy = left == right
        else:
            copy = left >= right if isinstance(constraint, NonNeg) else left <= right
    if not copy.is_dcp():
        raise InputError(_not_convex(title))
    return copy


def _is_linear(constraint: Any) -> bool:
    return isinstance(constraint, Equality | Inequality) and bool(constraint.expr.is_affine())


def _conic_form(goal: Any, constraints: list[Any]) -> tuple[Any, float, Any]:
    """cvxpy's data for Clarabel, the objective's constant, and a spare variable without which there might be none."""
    spare = cp.Variable()
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # advice on speed and on power cones, about a problem that no user wrote
            problem = cp.Problem(cp.Minimize(goal + 0 * spare), [*constraints, spare == 0])
            data, _, inverse = problem.get_problem_data(cp.CLARABEL)
    except (cp.SolverError, cp.DCPError, ValueError, NotImplementedError) as error:
        raise _UnreadableError(f"cannot be read by cvxpy ({' '.join(str(error).split())[:200]})") from None
    constant = float(np.ravel(inverse[-1][cp.settings.OFFSET])[0])
    numbers = [data["A"].data, data["b"], data["c"], constant, *([data["P"].data] if "P" in data else [])]
    if not all(np.isfinite(each).all() for each in numbers):
        raise _UnreadableError("holds a number that is infinite or missing (NaN)")
    return data, constant, problem.constraints[-1]


def _read(goal: Any, groups: list[list[Any]], stand_ins: StandIns) -> Reading:
    """cvxpy's form is: minimise ½ xᵀPx + cᵀx with b − Ax in a product of cones, one constraint after another."""
    owner_of = {constraint.id: name for name, group in enumerate(groups) for constraint in group}
    data, constant, spare_row = _conic_form(goal, [each for group in groups for each in group if each.size])
    form = data[cp.settings.PARAM_PROB]
    column_of, auxiliaries = _columns(form, stand_ins, spare_row.args[0])
    size = stand_ins.column_count + auxiliaries
    matrix, b = _moved(data["A"], None, column_of, (len(data["b"]), size)), np.asarray(data["b"], dtype=float)

    owner, is_row, low = np.full(len(b), -1), np.zeros(len(b), dtype=bool), np.full(len(b), -np.inf)
    cones, cone_owner, start = [], [], 0
    for constraint in form.constraints:
        part, name = slice(start, start + constraint.size), owner_of.get(constraint.id, -1)
        start = part.stop
        if isinstance(constraint, Zero | NonNeg):
            owner[part], is_row[part] = name, constraint.id != spare_row.id
            if isinstance(constraint, Zero):
                low[part] = b[part]
        elif isinstance(constraint, cp.SOC | cp.ExpCone):
            kind: Any = "second-order" if isinstance(constraint, cp.SOC) else "exponential"
            cones.append(Cone(kind, int(constraint.cone_sizes()[0]), -matrix[part], b[part]))
            cone_owner.append(name)
        else:
            raise _UnreadableError("needs a semidefinite or a power cone, which is not supported")

    cost, is_placed = np.zeros(size), column_of >= 0
    cost[column_of[is_placed]] = data["c"][is_placed]
    quadratic = None
    if "P" in data and data["P"].count_nonzero():
        quadratic = _moved((data["P"] + data["P"].T) / 4, column_of, column_of, (size, size))
    variables = Variables.joined([*map(domain_of, stand_ins.variables), Variables.of(auxiliaries)])
    for side, given in ((variables.lower, data.get("lower_bounds")), (variables.upper, data.get("upper_bounds"))):
        if given is not None:  # cvxpy may state the sign of an auxiliary variable as a bound
            is_auxiliary = column_of >= stand_ins.column_count
            side[column_of[is_auxiliary]] = given[is_auxiliary]
    program = Program(variables, Rows(matrix, low, b)[is_row], cost, constant, quadratic, cones=tuple(cones))
    names = ColumnNames([(variable.name(), variable.shape) for variable in stand_ins.variables], auxiliaries)
    return Reading(
        program, False, owner[is_row], [], names, np.array(cone_owner, dtype=int), first_auxiliary=size - auxiliaries
    )


def _columns(form: Any, stand_ins: StandIns, spare: Any) -> tuple[Codes, int]:
    """Our column for each of cvxpy's, or −1 for the spare one; and how many are auxiliary."""
    column_of = np.full(form.x.size, -2)
    column_of[form.var_id_to_col[spare.id]] = -1
    for stand_in in stand_ins.by_id.values():
        if (first := form.var_id_to_col.get(stand_in.vector.id)) is not None:
            column_of[first : first + len(stand_in.columns)] = stand_in.columns
    auxiliary = np.flatnonzero(column_of == -2)
    column_of[auxiliary] = stand_ins.column_count + np.arange(len(auxiliary))
    return column_of, len(auxiliary)


def _moved(matrix: Any, row_of: Codes | None, column_of: Codes, shape: tuple[int, int]) -> Sparse:
    entries = coo_array(matrix)
    rows, columns = entries.row if row_of is None else row_of[entries.row], column_of[entries.col]
    is_kept = (columns >= 0) & (rows >= 0) & (entries.data != 0)
    return csr_array((entries.data[is_kept], (rows[is_kept], columns[is_kept])), shape=shape)


def _least_slack(constraints: list[Any], stand_ins: list[StandIn], values: Floats) -> float:
    set_values(stand_ins, values)
    with np.errstate(all="ignore"):
        slack = float(np.min([np.min(_slack(constraint), initial=np.inf) for constraint in constraints]))
    return -math.inf if math.isnan(slack) else slack  # outside the domain of a logarithm, say


def _slack(constraint: Any) -> Any:
    sides = [side.value for side in constraint.args]
    if isinstance(constraint, cp.SOC):
        return sides[0] - np.linalg.norm(np.atleast_1d(sides[1]), axis=constraint.axis if np.ndim(sides[1]) > 1 else 0)
    if isinstance(constraint, cp.ExpCone):
        x, y, z = sides
        return np.where(y > 0, z - y * np.exp(x / y), np.minimum(np.minimum(-x, y), z))
    difference = constraint.expr.value
    return -np.abs(difference) if isinstance(constraint, Equality) else -difference


def _writer(stand_ins: StandIns) -> Callable[[Floats], None]:
    places = [(variable, stand_ins.starts[variable.id]) for variable in stand_ins.variables]

    def write(values: Floats) -> None:
        for variable, start in places:
            # Assigning to .value would check every entry against the attributes, and refuse a rounding error.
            variable.save_value(values[start : start + variable.size].reshape(variable.shape).copy())

    return write
