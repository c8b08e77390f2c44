"""A solver's options in the shape that cvxpy wants, and the refusal of those that it would pass over in silence."""

from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any

from rankopt.solvers.runners.options import refused_option

#: The solvers whose options go in a dictionary under this name.
_NESTED = {
    "cplex": "cplex_params",
    "glpk": "glpk",
    "mosek": "mosek_params",
    "nag": "nag_params",
    "scip": "scip_params",
    "scipy": "scipy_options",
}
#: OR-Tools takes a protocol buffer: its module and its class.
_PROTOS = {
    "glop": ("ortools.glop.parameters_pb2", "GlopParameters"),
    "pdlp": ("ortools.pdlp.solvers_pb2", "PrimalDualHybridGradientParams"),
}

_GLPK = "msg_lev tm_lim out_frq out_dly presolve "
_GLPK_LP = _GLPK + "meth pricing r_test tol_bnd tol_dj tol_piv obj_ll obj_ul it_lim"
_GLPK_MIP = (
    _GLPK + "br_tech bt_tech pp_tech fp_heur gmi_cuts mir_cuts cov_cuts clq_cuts tol_int tol_obj mip_gap binarize"
)
_CLP = (
    "dualTolerance primalTolerance maxNumIteration logLevel automaticScaling scaling infeasibilityCost "
    "optimizationDirection presolve "
)
_CBC = _CLP + (
    "allowableFractionGap allowableGap allowablePercentageGap integerTolerance maximumNodes maximumSeconds "
    "maximumSolutions numberThreads"
)
_CVXOPT = "abstol reltol feastol maxiters max_iters refinement kktsolver"
_PROXQP = "backend eps_abs eps_rel max_iter rho mu_eq mu_in"
_MILP = "method disp presolve time_limit mip_rel_gap node_limit"
_LINPROG = (
    "method disp presolve time_limit maxiter dual_feasibility_tolerance primal_feasibility_tolerance "
    "ipm_optimality_tolerance simplex_dual_edge_weight_strategy"
)
#: What is read, for a continuous and for an integer program, by the interfaces that ignore any other name.
_READ = {
    "cbc": (_CLP, _CBC),
    "cvxopt": (_CVXOPT, _CVXOPT),
    "glpk": (_GLPK_LP, _GLPK_LP),
    "glpk_mi": (_GLPK_MIP, _GLPK_MIP),
    "proxqp": (_PROXQP, _PROXQP),
    "scipy": (_LINPROG, _MILP),
}


def refuse_unknown(solver: str, given: Mapping[str, Any], *, is_integer: bool) -> None:
    """Solvers that are not named here refuse an unknown option themselves."""
    if not given:
        return
    if solver == "highs":
        from rankopt.solvers.runners.highs_runner import refuse_unknown_to_highs

        refuse_unknown_to_highs(given)
    elif (known := _known(solver, is_integer)) is not None:
        for name in given.keys() - set(known):
            raise refused_option(solver, name, given[name], known)


def keywords(solver: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options as cvxpy's interface to this solver takes them."""
    if solver in _PROTOS:
        return {"parameters_proto": _proto(solver, options)}
    return {_NESTED[solver]: dict(options)} if solver in _NESTED else dict(options)


def _known(solver: str, is_integer: bool) -> Iterable[str] | None:
    if solver == "xpress":
        return list(vars(import_module("xpress").controls))
    if solver == "daqp":
        return list(import_module("cvxpy.reductions.solvers.qp_solvers.daqp_qpif").DAQP.ALLOWED_SOLVER_OPTS)
    return _READ[solver][is_integer].split() if solver in _READ else None


def _proto(solver: str, options: Mapping[str, Any]) -> Any:
    """A name with dots is a path through the nested messages."""
    json_format, (module, kind) = import_module("google.protobuf.json_format"), _PROTOS[solver]
    message = getattr(import_module(module), kind)()
    for name, value in options.items():
        nested = value
        for part in reversed(name.split(".")):
            nested = {part: nested}
        try:
            json_format.ParseDict(nested, message)
        except json_format.ParseError:
            raise refused_option(
                solver, name, value, () if "." in name else message.DESCRIPTOR.fields_by_name
            ) from None
    return message
