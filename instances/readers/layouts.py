"""What a table's header says: its layout, and which column plays which role."""

import re
from collections.abc import Hashable, Mapping
from typing import Literal, TypeAlias

import pandas as pd

from rankopt.errors import InputError, listed, quoted

Layout: TypeAlias = Literal["long", "judges-in-rows", "judges-in-columns", "preflib", "lolib"]
#: The column that plays each role, such as "judge" or "vote_weight".
Roles: TypeAlias = Mapping[str, Hashable]

USUAL_NAMES = {
    "judge": "judge reviewer user rater voter referee juror evaluator assessor grader panelist respondent",
    "item": "item proposal movie film candidate paper submission entry project product application alternative",
    "score": "score rating grade points mark stars",
}
#: Columns of exactly these names play their role without being asked to.
SELF_NAMED = ("owner", "vote_weight", "judge_weight")

_ROLE_OF_NAME = {
    name + ending: role
    for role, names in USUAL_NAMES.items()
    for name in names.split()
    for ending in (("", "s") if role == "score" else ("", "s", "id", "name"))
}


def flag(role: str) -> str:
    """The flag that names a role's column."""
    return "--" + role.replace("_", "-")


def usual_role(name: Hashable) -> str | None:
    """The role that a column of this name usually plays: "Reviewer ID" is the judge."""
    return _ROLE_OF_NAME.get(re.sub(r"[\s_.-]", "", str(name)).casefold())


def corner(header: pd.Index) -> int:
    """Where a grid's row labels stand: first, unless unnamed columns come before a judge's or item's usual name."""
    first_named = int((header != "").argmax())
    return first_named if usual_role(header[first_named]) else 0


def named_roles(header: pd.Index, asked: Roles) -> Roles:
    """The columns that the user named, in any case, and those that name themselves."""
    roles = {role: _named(header, name, role) for role, name in asked.items()}
    return {role: role for role in SELF_NAMED if role in header and role not in roles.values()} | roles


def layout_of(header: pd.Index, named: Roles) -> Layout:
    """Long if the header has two of judge, item and score; else as the corner cell says."""
    found = {usual_role(name) for name in header if name not in named.values()} | set(named)
    found &= set(USUAL_NAMES)
    if len(found) > 1 or "score" in found:
        return "long"
    for role in found:
        if role in named or usual_role(header[corner(header)]) == role:
            return "judges-in-rows" if role == "judge" else "judges-in-columns"
    raise InputError(
        f"The header ({listed(header, 5)}) does not tell where the judges are. For a grid of scores, give --layout "
        "judges-in-rows or --layout judges-in-columns; for one vote a row, give --judge, --item and --score."
    )


def long_roles(header: pd.Index, named: Roles) -> Roles:
    """Every role of a long table. A judge, item or score that was not named is found by its usual names."""
    roles = {}
    for role in USUAL_NAMES:
        fitting = [name for name in header if usual_role(name) == role and name not in named.values()]
        if role in named or (role in fitting and role != "score"):
            roles[role] = named.get(role, role)
        elif len(fitting) == 1:
            roles[role] = fitting[0]
        elif fitting:
            raise InputError(f"Each of {listed(fitting)} could hold the {role}. Choose one with {flag(role)}.")
        else:
            raise InputError(f"Name the {role}'s column with {flag(role)}. The columns are {listed(header, 20)}.")
    return {**roles, **named}


def _named(header: pd.Index, name: Hashable, role: str) -> Hashable:
    if name in header:
        return name
    alike: list[Hashable] = [other for other in header if str(other).casefold() == str(name).strip().casefold()]
    if len(alike) != 1:
        raise InputError(f"There is no column {quoted(name)} ({flag(role)}). The columns are {listed(header, 20)}.")
    return alike[0]
