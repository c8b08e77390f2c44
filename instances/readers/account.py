"""Words for whatever part of a table gave no vote, so that nothing is dropped in silence."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from rankopt.arrays import Mask
from rankopt.errors import counted, listed, quoted
from rankopt.instances.columns import place
from rankopt.instances.readers.cells import trimmed


def columns_left(header: Iterable[Hashable], used: Iterable[Hashable] = ()) -> list[str]:
    used = set(used)
    left = [name for name in header if name not in used]
    named = [name for name in left if name != ""]
    parts = [listed(named)] * bool(named) + [f"{counted(len(left) - len(named), 'column')} with no name"] * (
        named != left
    )
    return [f"leaving out {' and '.join(parts)}"] if left else []


def rows_left(table: pd.DataFrame, is_left: Mask, why: str) -> list[str]:
    """An empty row is no loss, and is not counted. ``why`` follows "3 rows"."""
    if not is_left.any():
        return []
    rows = table[is_left]
    has_content = np.any([trimmed(cells).notna().to_numpy() for _, cells in rows.items()], axis=0)
    if not (number := int(has_content.sum())):
        return []
    first = place(rows.index, int(has_content.argmax()))
    return [f"{counted(number, 'row')} {why} passed over ({'from ' * (number > 1)}{first})"]


def marks_left(marks: pd.Series) -> list[str]:
    """Words such as "undervote" that stood where an item would."""
    counts = marks.astype(str).value_counts()
    return [f"passing over {', '.join(f'{n:,} × {quoted(mark)}' for mark, n in counts.items())}"] if len(counts) else []
