"""Making a recorded decision again, and holding the record against the result."""

import json
import math
import os
import re
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankopt.checker.fields import RefusalError, require
from rankopt.checker.verification import Verification
from rankopt.errors import InfeasibleError, InputError, counted, listed, quoted
from rankopt.instances import Instance
from rankopt.instances.labels import positions
from rankopt.instances.readers.item_table import ItemTable
from rankopt.models import Ranking
from rankopt.models.selection.limits import Limit, range_in_words
from rankopt.output.formats import FORMAT, labelled
from rankopt.output.text import json_text, printable
from rankopt.selecting.deciding import decided
from rankopt.selecting.question import Question
from rankopt.selecting.record import TABLES, file_fingerprint, fingerprint
from rankopt.selecting.sources import panels_of, with_columns

COMPARED = ("decision", "reserve", "rank", "chance", "score")


def repeated(source: Any, document: Mapping[str, Any], reading: Mapping[str, Any]) -> Verification:
    """``reading`` has options for reading the votes, beside or in place of those on record."""
    try:
        return Verification(
            True, "\n".join(["The decision holds: the same votes give it again.", *_lines(source, document, reading)])
        )
    except RefusalError as refusal:
        return Verification(False, f"The decision does not hold. {refusal}")
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        return Verification(False, f"The decision does not hold. Its record is damaged, at {quoted(error)}.")


def _lines(source: Any, document: Mapping[str, Any], reading: Mapping[str, Any]) -> list[str]:
    stated = document.get("format")
    require(stated == FORMAT, f"Its format is {quoted(stated)}; this rankopt reads {FORMAT}.")
    parts = {each["panel"]: each for each in document["panels"]} if "panels" in document else {None: document}
    require(len(parts) == len(document.get("panels", parts)), "It has a panel twice.")
    record, lines = document.get("panels", [document])[0]["record"], []
    # A record may come from anyone, so it names no query to run, and no file outside the votes' folder.
    options = {name: value for name, value in record["reading"].items() if name != "query"}
    require(all(role in record["inputs"] for role in TABLES if role in options), "It lacks the SHA-256 of a table.")
    folder = Path(source if isinstance(source, str | os.PathLike) else "").parent
    table = None
    for role in TABLES:
        if (kept := record["inputs"].get(role)) is None:
            continue
        path = reading.get(role) or folder / Path(kept["file"]).name
        if (now := file_fingerprint(path)) is None and role not in options:
            lines.append(
                f"{quoted(kept['file'])} is not beside the votes, so it was not checked. --item-table names it."
            )
        require(now is None or now["sha256"] == kept["sha256"], f"{path} has changed since the decision.")
        options |= {role: path} if role in options else {}
        if role == "item_table" and now is not None:
            columns = [
                name
                for rule in record["options"]["rules"]
                for name in re.findall(r'"([^"]*)"(?: in all|$)', rule["name"])
            ]
            table = ItemTable(path, columns, **{name: options.get(name) for name in ("item", "encoding", "decimal")})
    options |= {name: value for name, value in reading.items() if name not in TABLES}
    try:
        panels = {None if name is None else str(name): each for name, each in panels_of(source, options).items()}
    except InputError as error:
        if not _is_another_file(source, record):
            raise
        raise RefusalError(
            f"The votes have changed since it was made, and cannot be read as they were: {error}"
        ) from None
    if isinstance(source, Instance) and len(parts) == 1:
        panels = dict.fromkeys(parts, source)
    require(set(panels) == set(parts), f"It is for the panels {listed(parts)}, and the votes have {listed(panels)}.")
    for panel, part in parts.items():
        opening = "" if panel is None else f"{document['by']} {quoted(panel)}: "
        try:
            lines += [opening + line for line in _panel_lines(panels[panel], part, table)]
        except RefusalError as refusal:
            raise RefusalError(opening + str(refusal)) from None
    if _is_another_file(source, record):
        lines.append("The file is not the same byte for byte, but the votes that were read from it are.")
    if options:
        lines.append("Read with: " + "; ".join(f"{name} = {value}" for name, value in options.items()) + ".")
    lines.append(f"Compared for each item: {', '.join(COMPARED)}{', and the item table' * (table is not None)}.")
    return [printable(line) for line in lines]


def _is_another_file(source: Any, record: Mapping[str, Any]) -> bool:
    now = file_fingerprint(source)
    return now is not None and now["sha256"] != record["inputs"].get("votes", now)["sha256"]


def _panel_lines(source: Instance | Ranking, part: Mapping[str, Any], table: ItemTable | None) -> list[str]:
    record = part["record"]
    changed = "The votes have changed since it was made." * (fingerprint(source) != record["votes_sha256"])
    try:
        question = Question(seed=record["seed"], **record["options"])
        again = decided(source, question, record, None)
    except (InputError, InfeasibleError) as error:
        raise RefusalError(changed or f"Its options give no decision: {error}") from None
    stated = {row["item"]: row for row in part["selection"]}
    if changed:
        then, now = (
            {item for item, row in stated.items() if row["decision"] == "selected"},
            set(map(str, again.selected)),
        )
        moves = [
            f" They would now {verb} {listed(sorted(items))}."
            for verb, items in (("add", now - then), ("drop", then - now))
            if items
        ]
        raise RefusalError(changed + ("".join(moves) or " They would still select the same items."))
    own_columns = again.table.shape[1]
    limits = question.limits(items := again.ranking.ranks.index)
    if table is not None:
        for rule in limits:
            _require_as_in_table(rule, items, table)
        again = with_columns(again, table)
    rows = json.loads(json_text({"rows": labelled(again.table)}))["rows"]
    require(
        len(part["selection"]) == len(rows), f"It lists {counted(len(part['selection']), 'item')}, not {len(rows):,}."
    )
    made = "" if record["version"] == version("rankopt") else f" It was made by rankopt {quoted(record['version'])}."
    for name in (*COMPARED, *again.table.columns[own_columns:]):
        for row in rows:
            require(row["item"] in stated, f"It lacks the item {quoted(row['item'])}.")
            ours, theirs = row[name], stated[row["item"]][name]
            is_near = (
                isinstance(ours, float)
                and isinstance(theirs, float | int)
                and math.isclose(ours, theirs, rel_tol=1e-6, abs_tol=1e-6)
            )
            require(
                is_near or ours == theirs,
                f"It gives the {name} of {quoted(row['item'])} as {quoted(theirs)}, "
                f"and the inputs make it {quoted(ours)}.{made}",
            )
    # A rule's name is free text, so its figures are shown too.
    rules = [
        f"On record, a sum over {counted(int((rule.weight != 0).sum()), 'item')} is "
        f"{range_in_words(rule.low, rule.high)}, under the name: {rule.name}."
        for rule in limits
    ]
    options = [f"Options: {question.options}."] if question.options else []
    return [*again.sentences, *rules, *options, *(note for note in again.notes if note.startswith("Warning: A tie"))]


def _require_as_in_table(rule: Limit, items: pd.Index, table: ItemTable) -> None:
    """A rule whose name speaks of a column must have that column's amounts, or the members of one of its groups."""
    for column in table.cells.columns:
        if rule.name.startswith(f"{quoted(column)} in all"):
            amounts = table.amounts(str(column), "budget")[0]
            is_same = np.array_equal(amounts.iloc[positions(amounts.index, items)], rule.weight)
        elif rule.name.endswith(f" in {quoted(column)}"):
            groups = table.groups(str(column), "item-table")
            named = [
                each for each in groups.dropna().unique() if rule.name.endswith(f" {quoted(each)} in {quoted(column)}")
            ]
            is_member = groups.iloc[positions(groups.index, items)].isin(named).to_numpy()
            is_same = np.array_equal(is_member, rule.weight > 0) or bool(is_member.all() and not rule.weight.any())
        else:
            continue
        require(is_same, f"The item table does not bear out the figures of this rule: {rule.name}.")
