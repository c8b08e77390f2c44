"""The one place where a result is called optimal. A solver's claim is recorded, and only our evidence counts."""

import math
from dataclasses import dataclass, replace

from rankopt.models.ranking import Claim, Ranking


@dataclass(frozen=True)
class Evidence:
    """What we found out ourselves about an answer that keeps its constraints. By default, nothing."""

    #: The most by which the answer can miss the optimum: a gap to a bound, or an error in the scores.
    shortfall: float = math.inf
    #: The shortfall that counts as none, in the same units.
    tolerance: float = 0.0
    #: What shows that the solver's own answer was not optimal, as a clause: "a better one exists".
    objection: str | None = None

    @classmethod
    def by_search(cls, is_complete: bool) -> "Evidence":
        """That of our own search, which has ruled out every better answer or has not."""
        return cls(0.0 if is_complete else math.inf)

    @property
    def is_proof(self) -> bool:
        return self.shortfall <= self.tolerance


def with_verdict(ranking: Ranking, evidence: Evidence, claim: Claim | None) -> Ranking:
    """The ranking with its status, and a note where the solver's claim goes further than the evidence."""
    if claim == "optimal" and evidence.objection is not None:
        ranking = ranking.with_notes(f"{ranking.solver} called its answer optimal, but {evidence.objection}.")
    elif claim == "optimal" and not evidence.is_proof:
        ranking = ranking.with_notes(f"{ranking.solver} reports an optimum, which could not be confirmed.")
    if evidence.is_proof:
        return replace(ranking, status="optimal", claim=claim, bound=ranking.objective)
    return replace(ranking, status="feasible", claim=claim)


def own_claim(solver: str, evidence: Evidence) -> Claim | None:
    """The claim of a method of ours that stops only on evidence. A user's own solve tells us of none."""
    return None if solver == "user" else "optimal" if evidence.is_proof else "stopped"
