"""The classes of problem, and the options that solvers need to solve them accurately."""

from typing import Literal, TypeAlias

ProblemClass: TypeAlias = Literal["LP", "QP", "MILP", "EXP"]  #: EXP has exponential cones

#: For HiGHS through any interface. By default it adds 1e-7 to a QP's Hessian, which on a long path of items moves
#: scores by whole points, and it calls an integer program solved while a gap of 0.01% remains.
HIGHS_OPTIONS: dict[str, float] = {"qp_regularization_value": 1e-12, "mip_rel_gap": 0.0, "mip_abs_gap": 1e-9}

#: SCIP bounds a quadratic by cuts, which close the last of the gap slowly or never. The model's own check does that.
SCIP_QP_OPTIONS: dict[str, float] = {
    "limits/gap": 1e-6,
    "limits/time": 60.0,
    "constraints/nonlinear/tightenlpfeastol": False,
}
