"""The solvers that Pyomo can call. They are looked for without Pyomo, whose own test asks for licences, and prints."""

import re
import subprocess
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

from rankopt.solvers.runners.options import ProblemClass, refused_option


class PyomoSolver(NamedTuple):
    interface: str  #: Pyomo's name for it
    takes: tuple[str, ...]  #: the classes of problem
    package: str | None = None
    program: str | None = None
    is_legacy: bool = False  #: it has only the older of Pyomo's two solver interfaces


_LINEAR = ("LP", "MILP")
_QUADRATIC = (*_LINEAR, "QP", "MIQP")
_CONIC = (*_QUADRATIC, "SOCP", "MISOCP")

#: The default comes first.
SOLVERS = {
    "highs": PyomoSolver("highs", (*_LINEAR, "QP"), package="highspy"),
    "scip": PyomoSolver("scip_direct", (*_CONIC, "EXP", "MIEXP", "NLP", "MINLP"), package="pyscipopt"),
    "gurobi": PyomoSolver("gurobi_persistent", _CONIC, package="gurobipy"),
    "ipopt": PyomoSolver("ipopt", ("LP", "QP", "SOCP", "EXP", "NLP"), program="ipopt"),
    "cbc": PyomoSolver("cbc", _LINEAR, program="cbc", is_legacy=True),
    "glpk": PyomoSolver("glpk", _LINEAR, program="glpsol", is_legacy=True),
    "cplex": PyomoSolver("cplex_direct", _CONIC, package="cplex", is_legacy=True),
    "mosek": PyomoSolver("mosek_direct", _QUADRATIC, package="mosek", is_legacy=True),
    "xpress": PyomoSolver("xpress_direct", _CONIC, package="xpress", is_legacy=True),
}
#: What CBC says of an option that it cannot take, before it goes on without.
_CBC_COMPLAINT = re.compile("No match for|Multiple matches|Short match|valid range is|Possible options|is illegal")


def able_solvers(problem_class: ProblemClass) -> tuple[str, ...]:
    """The installed solvers for a class of problem, the default first."""
    return tuple(name for name, solver in SOLVERS.items() if problem_class in solver.takes and _is_installed(solver))


def _is_installed(solver: PyomoSolver) -> bool:
    if solver.package is not None:
        return find_spec(solver.package) is not None
    from pyomo.common import Executable

    return bool(Executable(solver.program))


@cache
def program_version(name: str) -> str:
    """The version of a solver that is a program, as it prints it."""
    said = _ask(name, ["-quit" if name == "cbc" else "--version"]).stdout
    return found[0] if (found := re.search(r"\d+(\.\d+)+", said)) else ""


def as_flags(solver: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """GLPK's switches take no value, and Pyomo wants an empty one for them."""
    if solver != "glpk":
        return dict(options)
    return {name: "" if value is True else value for name, value in options.items() if value is not False}


def refuse_unknown(solver: str, given: Mapping[str, Any]) -> None:
    """Ask the solvers whose refusal Pyomo would ignore, or bury in a log."""
    if solver == "highs":
        from rankopt.solvers.runners.highs_runner import refuse_unknown_to_highs

        refuse_unknown_to_highs(given)
    for name, value in as_flags(solver, given).items():
        values = [str(value)] if value != "" else []
        if solver == "cbc" and _CBC_COMPLAINT.search(_ask(solver, [f"-{name}", *values, "-quit"]).stdout):
            raise refused_option(solver, name, value)
        if solver == "glpk" and _ask(solver, [f"--{name}", *values, "--version"]).returncode:
            raise refused_option(solver, name, given[name])
        if solver == "glpk" and values and not _ask(solver, [f"--{name}", "--version"]).returncode:
            raise refused_option(solver, name, value)  # a switch, after which the value would pass for a file


def _ask(solver: str, arguments: list[str]) -> "subprocess.CompletedProcess[str]":
    from pyomo.common import Executable

    command = [Executable(SOLVERS[solver].program).path(), *arguments]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
