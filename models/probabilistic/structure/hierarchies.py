"""Hierarchies of items, as nested tuples of labels and as text: ``(B, ((A, C), (D, E)))``."""

import re
from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rankopt.errors import InputError, listed, quoted
from rankopt.instances.labels import locate
from rankopt.solvers.permutations.riffles import Tree, leaves

#: Tuples or lists of parts, each an item or a further such tuple; or the same as text.
Hierarchy: TypeAlias = str | tuple[Any, ...] | list[Any]

#: Of a riffle model, and so of the depth of a hierarchy.
MAX_RIFFLE_ITEMS = 100
_TOKEN = re.compile(r'\s*("(?:[^"]|"")*"|[(),]|[^(),]+)')
_NESTED = (tuple, list, set, frozenset)


def nested(hierarchy: Hierarchy) -> tuple[Any, ...]:
    """Any form of a hierarchy as tuples, each of two parts or more."""

    def tidied(part: Any, depth: int) -> Any:
        if not isinstance(part, _NESTED):
            if not isinstance(part, Hashable):
                raise InputError(f"In the hierarchy, {quoted(part)} is neither an item nor a tuple of parts.")
            return part
        if not part or depth > MAX_RIFFLE_ITEMS:
            raise InputError(f"The hierarchy {'is nested too deeply' if part else 'has an empty part'}.")
        parts = sorted(part, key=str) if isinstance(part, set | frozenset) else part
        inner = tuple(tidied(each, depth + 1) for each in parts)
        return inner[0] if len(inner) == 1 else inner

    found = tidied(_parsed(hierarchy) if isinstance(hierarchy, str) else hierarchy, 0)
    if not isinstance(found, tuple):
        raise InputError(f"A hierarchy has two parts or more, as in (A, (B, C)). {quoted(hierarchy)} does not.")
    return found


def items_of(part: Any) -> list[Hashable]:
    """The labels in nested tuples, left to right."""
    return [item for each in part for item in items_of(each)] if isinstance(part, tuple) else [part]


def tree_of(hierarchy: Hierarchy, items: pd.Index) -> Tree:
    """The hierarchy in item codes. It must name each item once."""
    parts = nested(hierarchy)
    codes = iter(locate(items, items_of(parts), noun="item", named_by="The hierarchy").tolist())

    def coded(part: Any) -> Tree:
        return tuple(map(coded, part)) if isinstance(part, tuple) else int(next(codes))

    tree = coded(parts)
    times = np.bincount(leaves(tree), minlength=len(items))
    if (times > 1).any():
        raise InputError(f"The hierarchy names {listed(items[times > 1])} more than once.")
    if not times.all():
        raise InputError(f"The hierarchy leaves out {listed(items[times == 0])}.")
    return tree


def labelled(tree: Tree, items: pd.Index) -> Any:
    """A tree of item codes, in labels."""
    return items[[tree]].tolist()[0] if isinstance(tree, int) else tuple(labelled(part, items) for part in tree)


def as_text(part: Any) -> str:
    """Nested tuples, as text that reads back."""
    if isinstance(part, tuple):
        return f"({', '.join(map(as_text, part))})"
    label = str(part)
    return '"' + label.replace('"', '""') + '"' if re.search(r'[(),"]|^\s|\s$|^$', label) else label


def _parsed(text: str) -> list[Any]:
    """A label that holds a comma or a bracket stands in double quotation marks. The outer brackets may be left out."""
    fault = InputError(
        f"The hierarchy {quoted(text)} is not of the form (A, (B, C)). "
        "Put a label that holds a comma or a bracket in double quotation marks."
    )
    open_parts: list[list[Any]] = [[]]
    wants_part = True
    for token in map(str.strip, _TOKEN.findall(text.strip())):
        if wants_part == (token in (",", ")")) or (token == ")" and len(open_parts) == 1):
            raise fault
        wants_part = token in (",", "(")
        if token == "(":
            open_parts.append([])
        elif token == ")":
            closed = open_parts.pop()
            open_parts[-1].append(closed)
        elif token != ",":
            is_quoted = len(token) > 1 and token[0] == token[-1] == '"'
            open_parts[-1].append(token[1:-1].replace('""', '"') if is_quoted else token)
    if wants_part or len(open_parts) > 1:
        raise fault
    return open_parts[0]
