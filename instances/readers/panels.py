"""Reading as the command line does: all the panels or one, perhaps without some judges."""

from collections.abc import Hashable, Mapping
from typing import Any, TypeVar

import pandas as pd

from rankopt.errors import InputError
from rankopt.instances import Instance
from rankopt.instances.labels import locate, positions
from rankopt.instances.readers import addresses
from rankopt.instances.readers.reading import panels_by, read
from rankopt.instances.readers.sources import Source
from rankopt.instances.subsets import without
from rankopt.progress import progress

Panel = TypeVar("Panel")


def read_panels(source: Source, given: Mapping[str, Any], *, in_file_order: bool = False) -> dict[Hashable, Instance]:
    """The options are those of ``read_by``, with ``only`` and ``without``. With no ``by``, the one key is ``None``.

    The panels are sorted, or else stand in the order of their first rows.
    """
    progress.info("Reading %s", addresses.shown(source))
    options = dict(given)
    only, judges = options.pop("only", None), options.pop("without", [])
    by = options.pop("by", None)
    if only is not None and by is None:
        raise InputError("--only picks one of the panels that --by makes.")
    panels: dict[Hashable, Instance] = (
        {None: read(source, **options)} if by is None else panels_by(source, by, options, in_file_order=in_file_order)
    )
    if only is not None:
        panels = only_panel(panels, only)
    for judge in judges:
        homes = [
            name for name, data in panels.items() if data.judges is not None and positions(data.judges, [judge])[0] >= 0
        ]
        for name in homes or list(panels)[:1]:  # with no home, this raises the error that names the judge
            panels[name] = without(panels[name], [judge])
    return panels


def only_panel(panels: Mapping[Hashable, Panel], name: Hashable) -> dict[Hashable, Panel]:
    chosen = list(panels)[locate(pd.Index(list(panels)), [name], noun="panel", named_by="--only")[0]]
    return {chosen: panels[chosen]}
