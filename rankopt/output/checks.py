"""A cross-check in each format."""

import math
from collections.abc import Iterable

from rankopt.checking import CrossCheck
from rankopt.errors import counted
from rankopt.output.formats import Output
from rankopt.output.text import aligned


def cross_check_output(found: CrossCheck) -> Output:
    document = {"notes": found.notes, "checks": found.table, "skipped": found.skipped}
    return Output(lambda: _table(found), lambda: found.table, lambda: document, found.notes, (_verdict(found),))


def _table(found: CrossCheck) -> str:
    table = found.table
    columns: dict[str, Iterable[object]] = {
        "method": table["method"],
        "route": table["backend"] + "/" + table["solver"],
        "status": table["status"],
        "objective": [_figure(value, ".10g") for value in table["objective"]],
        "compared": table["compared"],
        "difference": [_figure(value, ".0e") for value in table["difference"]],
        "agrees": ["yes" if agrees else "NO" for agrees in table["agrees"]],
    }
    lines = [*aligned(columns, left=["method", "route", "status", "compared"]), ""] if len(table) else []
    return "\n".join([*lines, _verdict(found)]) + "\n"


def _verdict(found: CrossCheck) -> str:
    routes, against = counted(len(found.table), "route"), int((~found.table["agrees"]).sum())
    verdict = f"Disagreement in {against} of {routes}." if against else f"All {routes} agree."
    if found.table.empty:
        verdict = "Nothing could be compared."
    return f"{verdict} Skipped: {len(found.skipped)}." if len(found.skipped) else verdict


def _figure(value: float, style: str) -> str:
    return "-" if math.isnan(value) else format(value, style) if value else "0"
