"""What a certificate that holds has shown, in plain words."""

from datetime import UTC, datetime, timedelta
from fractions import Fraction
from itertools import pairwise
from typing import Any

from rankopt.checker.fields import shown
from rankopt.checker.statement import Proven, Statement
from rankopt.errors import counted, listed, quoted
from rankopt.instances import Instance

#: A gap of less than this share of the objective is what the rounding of prices leaves.
TINY = Fraction(1, 10**9)
MOST_RULES_SHOWN, MOST_ITEMS_SHOWN = 50, 200


def conclusion(proven: Proven, is_order: bool) -> str:
    answer, rivals = ("The order is", "No order that keeps") if is_order else ("The scores are", "No scores that keep")
    if proven.is_optimal:
        return f"{answer} optimal, with the objective {shown(proven.objective)}."
    gap = abs(proven.objective - proven.bound)
    if gap <= TINY * proven.objective:
        return f"{answer} optimal up to a gap of {float(gap):.2g} in the objective {shown(proven.objective)}."
    return (
        f"Only a bound is proven: the objective is {shown(proven.objective)}. "
        f"{rivals} the rules can go {'above' if proven.is_maximised else 'below'} {shown(proven.bound)}."
    )


def terms(statement: Statement, method: str, certificate: dict[str, Any]) -> list[str]:
    """All that the claim depends on. A reader must see it, since whoever wrote the certificate chose it."""
    options = ", ".join(_option(name, value) for name, value in statement.options.items())
    may_tie, first = method != "kemeny" or bool(statement.options.get("ties")), statement.rules[:MOST_RULES_SHOWN]
    rules = [f"Rule {count}: {_rule(rule, statement.labels, may_tie)}." for count, rule in enumerate(first, start=1)]
    if more := len(statement.rules) - len(rules):
        rules.append(f"The certificate lists {counted(more, 'more rule')}.")
    return [
        f"Method: {method}, on {votes(statement.data)}.",
        f"Order: {_order(certificate)}.",
        f"Options: {options or 'none'}.",
        *(rules or ["Rules: none."]),
        *([] if method == "close-rankings" else ["It is not shown that no other ranking is as good."]),
    ]


def votes(data: Instance) -> str:
    return repr(data).strip("<>").partition(": ")[2]


def _order(certificate: dict[str, Any]) -> str:
    """With = between items whose order the certificate leaves open."""
    order = certificate["order"][:MOST_ITEMS_SHOWN]
    level = [Fraction(each) for each in certificate.get("scores", certificate.get("ranks", range(len(order))))]
    error = Fraction(certificate.get("error", 0))
    signs = ["", *(" = " if abs(a - b) <= error else " > " for a, b in pairwise(level))]
    more = len(certificate["order"]) - len(order)
    return "".join(
        sign + quoted(item) for sign, item in zip(signs, order, strict=False)
    ) + f" and {more:,} more" * bool(more)


def _option(name: str, value: Any) -> str:
    if name == "as_of" and value is not None and abs(seconds := Fraction(value)) < 6e10:
        return f"age counted from {(datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=float(seconds))).date()}"
    name = name.replace("_", " ")
    return name if value is True else f"{name} {listed(value) if isinstance(value, list) else value}"


def _rule(rule: dict[str, Any], labels: list[str], may_tie: bool) -> str:
    match rule["rule"]:
        case "lock":
            gap = f" by {rule['gap']}" if rule["gap"] else ""
            side = "at or above" if may_tie and not gap else "above"
            return f"{quoted(rule['above'])} {side} {quoted(rule['below'])}{gap}"
        case "bounds":
            return f"every score {_range(rule['low'], rule['high'])}"
        case "position":
            return f"{quoted(rule['item'])} at rank {rule['best']} to {rule['worst']}"
        case "quota":
            return f"{_range(rule['at_least'], rule['at_most'])} of {listed(rule['items'])} in the top {rule['top']}"
        case "budget":
            costs = [f"{quoted(item)} {cost}" for item, cost in zip(labels, rule["cost"], strict=False)]
            some = ", ".join(costs[:MOST_ITEMS_SHOWN]) + ", ..." * (len(costs) > MOST_ITEMS_SHOWN)
            return f"the top {rule['top']} cost at most {rule['at_most']}, at the costs {some}"
        case "proportional":
            return f"at least {rule['share']} of every top k from {listed(rule['items'])}"
    groups = ", ".join(f"({listed(group, 4)})" for group in rule["groups"][:8])
    return f"parity within {rule['within']} among {counted(len(rule['groups']), 'group')}: {groups}"


def _range(low: Any, high: Any) -> str:
    limits = [f"at {side} {limit}" for side, limit in (("least", low), ("most", high)) if limit is not None]
    return " and ".join(limits) or "free"
