"""The flags that control the solver."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from rankopt.cli.flags import comma_list, given
from rankopt.cli.typed_order import typed_order
from rankopt.errors import InputError, quoted
from rankopt.instances.readers.sources import File, naming

_NUMBERING = re.compile(r"(\d+[.)]|[-*•])\s+")


@Parameter(name="*", group=Group("Solver", sort_key=0))
@dataclass(frozen=True)
class SolverFlags:
    solver_option: Annotated[
        list[tuple[str, str]] | None, Parameter(metavar="NAME VALUE", allow_leading_hyphen=True)
    ] = None
    """An option of the solver, under its own name. May be repeated."""
    gap: float | None = None
    """Let a search stop once it is within this share of the optimum, such as 0.01."""
    log: bool = False
    """Show the solver's log, or the progress of our own method, on stderr."""
    start: Annotated[Path | None, Parameter(metavar="FILE")] = None
    """Begin from a saved ranking, or from a list of items, best first."""

    def options(self) -> dict[str, Any]:
        """The flags that were typed, as arguments of ``solve``."""
        options = given(self)
        if pairs := options.pop("solver_option", None):
            options["solver_options"] = {name: _value(text) for name, text in pairs}
        if self.start is not None:
            options["start"] = read_start(self.start)
        return options


SOLVER = SolverFlags()


def _value(text: str) -> Any:
    """A number, true or false; or else the text."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower(), text)


def read_start(path: Path) -> Any:
    """A saved ranking's scores, or a typed order: an item a line, or one line with commas or ">" between them."""
    from rankopt.saved import read_rankings

    with naming(path):
        file = File(path)
        text = "" if file.extension == "xlsx" else file.text()
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    header = set(re.findall(r"\w+", lines[0].lower())) if lines else set()
    if file.extension == "xlsx" or text.lstrip().startswith("{") or {"rank", "item"} <= header:
        rankings = read_rankings(path)
        if len(rankings) > 1:
            raise InputError(f"{path} holds the rankings of several panels, and a start is one ranking.")
        return next(iter(rankings.values()))
    if not lines:
        raise InputError(f"{path} names no item to start from.")
    if file.extension == "json":
        return _json_list(path, text)
    if len(lines) == 1:
        tiers = typed_order(lines[0]).tiers
        return [tier[0] for tier in tiers] if all(len(tier) == 1 for tier in tiers) else _scores(tiers)
    if all(map(_NUMBERING.match, lines)):
        lines = [_NUMBERING.sub("", line, count=1) for line in lines]
    return [comma_list(line)[0] if line.startswith('"') else line for line in lines]


def _json_list(path: Path, text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        raise InputError(f"{path} is not JSON: it begins {quoted(text, 30)}.") from None


def _scores(tiers: list[list[str]]) -> Mapping[str, float]:
    return {label: 1 - place / len(tiers) for place, tier in enumerate(tiers) for label in tier}
