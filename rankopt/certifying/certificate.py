"""Solving a model and writing its certificate."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from rankopt.certifying.ali_cook_kress import ali_cook_kress_proof
from rankopt.certifying.close_rankings import close_rankings_proof
from rankopt.certifying.stating import certifiable, labels, statement_of
from rankopt.checker import wording
from rankopt.checker.ali_cook_kress import AliCookKressChecker
from rankopt.checker.close_rankings import CloseRankingsChecker
from rankopt.checker.fields import RefusalError
from rankopt.checker.kemeny import MAX_ITEMS
from rankopt.checker.verification import CHECKERS, KEYS, MAX_BYTES, Checker
from rankopt.errors import InputError, SolverError, TooLargeError
from rankopt.models import Model, Ranking
from rankopt.models.options import number
from rankopt.replacing import replace_file
from rankopt.solvers.budget import TimeBudget

#: The proof of a solve that Ctrl-C ended gets this many seconds, as does one for which no time is left.
LEAST_SECONDS = 1.0


def certified(
    model: Model, solve: Callable[[float | None], Ranking], time_limit: float | None, path: str | os.PathLike[str]
) -> Ranking:
    """The ranking that ``solve`` finds in half the time, so that there is some left for a proof."""
    if not isinstance(path, str | os.PathLike):
        raise InputError("certificate takes the path of the file to write.")
    if Path(path).is_dir() or not Path(path).parent.is_dir():
        raise InputError(f"{path} cannot be written: it must be a file in a folder that exists.")
    model = certifiable(model)
    if model.method == "kemeny" and len(model.data.items) > MAX_ITEMS:  # the checker would say so only after a while
        raise TooLargeError(f"A certificate for Kemeny takes at most {MAX_ITEMS:,} items.")
    clock = TimeBudget(model.default_time_limit if time_limit is None else number(time_limit, "The time limit"))
    certificate = statement_of(model)
    checker = CHECKERS[model.method](model.data, certificate)  # it refuses what is too large for it

    share = None if clock.time_limit is None else clock.seconds_left / 2
    ranking = solve(share)
    budget = clock.for_check()
    if model.method == "kemeny" and ranking.claim == "stopped" and share is not None and ranking.seconds < 0.9 * share:
        budget = TimeBudget(LEAST_SECONDS)
    certificate["order"] = labels(ranking.scores.index)
    try:
        with budget.ended_by_ctrl_c():
            certificate |= _proof(checker, certificate, ranking, budget)
        proven = checker.proven(certificate)
    except RefusalError as refusal:
        raise SolverError(f"There is no certificate, since the ranking fails in exact arithmetic. {refusal}") from None
    certificate["status"] = "optimal" if proven.is_optimal else "feasible"
    certificate |= {"objective": float(proven.objective), "bound": float(proven.bound)}
    if len(text := _text(certificate)) > MAX_BYTES:
        raise SolverError(f"There is no certificate: it would be past the limit of {MAX_BYTES // 10**6} MB.")
    replace_file(Path(path), text)

    note = f"Certificate {path}: {wording.conclusion(proven, model.method == 'kemeny')}"
    if budget.spent and not proven.is_optimal:
        note += " The proof was interrupted." if budget.interrupted else " A longer time limit may prove more."
    return replace(ranking, seconds=clock.seconds_used).with_notes(note)


def _proof(checker: Checker, certificate: dict[str, Any], ranking: Ranking, budget: TimeBudget) -> dict[str, Any]:
    if isinstance(checker, AliCookKressChecker):
        return ali_cook_kress_proof(checker, ranking, budget)
    if isinstance(checker, CloseRankingsChecker):
        return close_rankings_proof(checker, certificate, ranking, budget)
    from rankopt.certifying.kemeny import kemeny_proof

    ranks = {"ranks": ranking.ranks.tolist()} if checker.ties else {}
    gap = abs((ranking.objective or 0) - (ranking.bound or 0)) if ranking.claim == "within_gap" else 0.0
    return ranks | {"proof": kemeny_proof(checker, certificate | ranks, gap, budget)}


def _text(certificate: dict[str, Any]) -> str:
    """A line for each key, with the claim first and the proof last."""
    keys = [*KEYS[:-1], *(key for key in certificate if key not in KEYS), KEYS[-1]]
    lines = (f' "{key}": {json.dumps(certificate[key], separators=(",", ":"))}' for key in keys)
    return "{\n" + ",\n".join(lines) + "\n}\n"
