"""The answers to ``rankopt fit --given`` and ``--event``, in each format."""

import math
from typing import Any, NamedTuple

import pandas as pd

from rankopt.instances.kinds import Unlisted
from rankopt.models.probabilistic import Estimate, Fit
from rankopt.output.formats import Output
from rankopt.output.text import aligned, printable

MOST_ITEMS_SHOWN = 10


class TypedOrder(NamedTuple):
    text: str
    tiers: list[list[str]]
    unlisted: Unlisted


def with_answers(shown: Output, fit: Fit, given: TypedOrder | None, events: list[TypedOrder]) -> Output:
    """The fit, and below it the answers. CSV, which has room for one table, holds the answers."""
    answers: dict[str, Any] = {}
    rows, notes = list[tuple[str, str, float, float, str]](), list[str]()

    def add(question: str, answer: str, found: Estimate[float]) -> dict[str, Any]:
        rows.append((question, answer, found.value, found.error, found.how))
        return {"probability": found.value, "error": found.error, "how": found.how}

    if given is None:
        chances = [_exp(fit.log_probability(each.tiers, unlisted=each.unlisted)) for each in events]
    else:
        known = fit.given(given.tiers, unlisted=given.unlisted)
        chances = [known.probability(each.tiers, unlisted=each.unlisted) for each in events]
        answers["given"] = {"order": given.tiers, **add("given", given.text, _exp(known.log_probability))}
        has_next = sum(map(len, given.tiers)) < len(fit.items)
        for name, found in {"top": known.top_item(), **({"next": known.next_item()} if has_next else {})}.items():
            figures = zip(map(str, found.value.index), found.value, found.error, strict=True)
            answers[name] = [
                {"item": item, **add(name, item, Estimate(p, error, found.how))} for item, p, error in figures
            ]
        order, chance, is_exact = known.completion()
        labels = list(map(str, order))
        answers["completion"] = {"order": labels, "is_exact": is_exact, **add("completion", " > ".join(labels), chance)}
        notes += ["The completion is the most probable one that a local search found."] * (not is_exact)
        if given.unlisted == "ignored" and len(given.tiers) == 1:
            notes.append('What is given puts no item above another. For the top of the ranking, end it in "> ...".')
    answers["events"] = [
        {"order": each.tiers, **add("event", each.text, p)} for each, p in zip(events, chances, strict=True)
    ]
    frame = pd.DataFrame(rows, columns=["question", "answer", "probability", "error", "how"])
    notes += [f"Chances with an error are not exact: {how}." for how in frame.loc[frame["error"] > 0, "how"].unique()]
    return Output(
        lambda: shown.table() + _table(frame),
        lambda: frame,
        lambda: shown.document() | answers | {"notes": (*shown.notes, *notes)},
        (*shown.notes, *notes),
        shown.headings,
    )


def _exp(log: Estimate[float]) -> Estimate[float]:
    return Estimate(math.exp(log.value), math.exp(log.value) * log.error, log.how)


def _table(frame: pd.DataFrame) -> str:
    place, is_item = frame.groupby("question").cumcount(), frame["question"].isin(["top", "next"])
    shown = frame[~is_item | ((place < MOST_ITEMS_SHOWN) & (frame["probability"] > 0))]
    columns: dict[str, Any] = {
        "question": shown["question"],
        "probability": [f"{chance:.4g}" for chance in shown["probability"]],
    }
    if shown["error"].any():
        columns["error"] = [f"{error:.1g}" for error in shown["error"]]
    lines = aligned(columns | {"answer": map(printable, shown["answer"])}, left=["question", "answer"])
    return "\n".join(["", *lines, ""])
