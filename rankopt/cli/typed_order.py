"""An order as it is typed after ``--given`` or ``--event``."""

import re

from rankopt.cli.flags import comma_list
from rankopt.errors import InputError, quoted
from rankopt.output.queries import TypedOrder

_PIECE = re.compile(r'\s*(?:"((?:[^"]|"")*)"\s*|([^>=]*))([>=]|\Z)')


def typed_order(text: str) -> TypedOrder:
    """Read "A > B = C", or "A,B,C". A last "..." stands for all other items. Double quotes guard a label."""
    tiers: list[list[str]] = [[]]
    for found in _PIECE.finditer(text):
        tiers[-1].append(found[2].strip() if found[1] is None else found[1].replace('""', '"'))
        if not found[3]:
            break
        tiers += [[]] * (found[3] == ">")
    if "," in (bare := re.sub('"[^"]*"', "", text)) and not {">", "="} & set(bare):
        tiers = [[label.strip()] for label in comma_list(text)]
    is_top = tiers[-1:] in ([["..."]], [["…"]])
    tiers = tiers[: len(tiers) - is_top]
    if not tiers or not all(map(all, tiers)):
        raise InputError(f'{quoted(text)} is not an order such as "A > B = C", or "A > B > ..." for the top two.')
    return TypedOrder(text, tiers, "last" if is_top else "ignored")
