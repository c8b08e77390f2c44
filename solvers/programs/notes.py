"""What is said when a solver's claim is not borne out."""

from rankopt.errors import SolverError


def refuted(solver: str, evidence: str) -> str:
    """Benchmarks count a note with these words against the solver."""
    return f"{solver} called its answer optimal, but {evidence}."


def unconfirmed(solver: str) -> str:
    return f"{solver} reports an optimum, which could not be confirmed."


def unproven_infeasible(solver: str) -> SolverError:
    return SolverError(f"The solver {solver} calls the model infeasible, which could not be confirmed. Try another.")
