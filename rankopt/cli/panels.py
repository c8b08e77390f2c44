"""Running a command on each panel of ``--by``, or on the whole file."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

from rankopt.errors import InputError, RankoptError, quoted
from rankopt.instances import Instance
from rankopt.instances.labels import positions
from rankopt.methods import items_of
from rankopt.models import Ranking
from rankopt.output.formats import Output, panels_output
from rankopt.solvers.budget import TimeBudget, several_solves
from rankopt.solvers.deadline import share, working


def whole_file_options(by: str | None, options: dict[str, Any], command: str) -> dict[str, Any]:
    """The model's options, for a command that takes the file as one panel."""
    if by is not None:
        raise InputError(f"{command} takes one panel at a time, so it has no use for --by.")
    if "lock_to" not in options:
        return options
    if None not in options["lock_to"]:
        raise InputError("--lock-to holds a ranking for each of several panels. Give --by.")
    return options | {"lock_to": options["lock_to"][None]}


def options_by_panel(
    by: str | None, panels: Mapping[Hashable, Instance | Ranking], options: dict[str, Any]
) -> dict[Hashable, dict[str, Any]]:
    """Each panel gets the constraints on its own items."""
    if by is None:
        return {None: whole_file_options(by, options, "")}
    earlier = options.pop("lock_to", None)
    own: dict[Hashable, dict[str, Any]] = {panel: {} for panel in panels}
    for kind, constraint, items in _constraints(options):
        homes = [panel for panel, data in panels.items() if (positions(items_of(data), items) >= 0).all()]
        if not homes:
            raise InputError(f"No one {by} has all of {', '.join(map(quoted, items))}, which a constraint names.")
        for panel in homes:
            own[panel][kind] = (
                own[panel].get(kind, {}) | constraint
                if kind == "positions"
                else [*own[panel].get(kind, []), constraint]
            )
    for panel, data in panels.items() if earlier else ():
        kept = earlier.get(str(panel), earlier.get(None))
        if kept is not None and (positions(items_of(data), kept.ranks.index) >= 0).any():
            own[panel]["lock_to"] = kept
    if earlier and not any("lock_to" in each for each in own.values()):
        raise InputError("The ranking to keep and the data have no item in common.")

    return {panel: options | each for panel, each in own.items()}


def on_each_panel(
    by: str | None,
    panels: Mapping[Hashable, Instance],
    options: dict[str, Any],
    work: Callable[[Instance, dict[str, Any]], Output],
    budget: TimeBudget,
) -> Output:
    """The results together, or without ``--by``, the one result."""
    own = options_by_panel(by, panels, options)
    if by is None:
        return work(panels[None], own[None] | _limit(budget, 1))
    results: dict[Hashable, Output] = {}
    for panel, data in panels.items():
        try:
            with several_solves():
                working("Going through the panels: %d of %d", len(results), len(panels))
                results[panel] = work(data, own[panel] | _limit(budget, len(panels) - len(results)))
        except RankoptError as error:
            raise type(error)(f"{by} {quoted(panel)}: {error}") from None
    return panels_output(by, results)


def _limit(budget: TimeBudget, panels_left: int) -> dict[str, Any]:
    """What a panel does not use is left to the later ones."""
    return {} if budget.time_limit is None else {"time_limit": share(budget, panels_left)}


def _constraints(options: dict[str, Any]) -> list[tuple[str, Any, list[Hashable]]]:
    """Take the constraints out of the options, each with the items that it names."""
    return [
        *(("locks", lock, list(lock[:2])) for lock in options.pop("locks", ())),
        *(("positions", {item: span}, [item]) for item, span in options.pop("positions", {}).items()),
        *(("quotas", quota, list(quota.items)) for quota in options.pop("quotas", ())),
    ]
