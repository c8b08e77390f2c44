"""An explanation, the judges' measures and a diagnosis, in each format."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from rankopt.findings import Diagnosis, Explanation, Judges
from rankopt.output.formats import Output, labelled
from rankopt.output.text import frame_text, printable


def explanation_output(found: Explanation) -> Output:
    change = found.change
    document = {
        "item": str(found.item),
        "rank": found.ranking.ranks[found.item],
        "sentences": found.sentences,
        "votes": labelled(found.votes),
        "cost": found.cost,
        "moves": None if found.moves is None else labelled(found.moves),
        "change": None if change is None else change._replace(judge=str(change.judge), item=str(change.item))._asdict(),
    }
    return _output(found.sentences, found.votes, document, found.ranking.notes)


def judges_output(found: Judges) -> Output:
    table = found.table.reset_index()
    return _output((), table, {"judges": labelled(table)}, found.notes)


def diagnosis_output(found: Diagnosis, notes: tuple[str, ...]) -> Output:
    document = {
        "sentences": found.sentences,
        "groups": None if found.groups is None else labelled(found.groups.reset_index()),
        "thin_side": list(map(str, found.thin_side)),
        "thin_link": found.thin_link,
        "shares": found.shares,
        "concordance": found.concordance,
        "reviews": None if found.reviews is None else labelled(found.reviews),
    }
    reviews = pd.DataFrame(columns=["item", "p_top"]) if found.reviews is None else found.reviews
    return _output(found.sentences, reviews, document, notes)


def _output(sentences: Iterable[str], table: pd.DataFrame, document: dict[str, Any], notes: tuple[str, ...]) -> Output:
    parts = ["".join(printable(sentence) + "\n" for sentence in sentences), frame_text(table) if len(table) else ""]
    return Output(lambda: "\n".join(filter(None, parts)), lambda: table, lambda: {"notes": notes} | document, notes)
