"""The report's words for each kind of votes, and the warnings that stand beside its headline."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from rankopt.defence.concordance import SIGNIFICANT
from rankopt.defence.samples import LEAST_EVIDENCE
from rankopt.errors import counted, listed
from rankopt.findings import Diagnosis
from rankopt.instances import Ballots, Comparisons, Instance, Ratings
from rankopt.models import Ranking


class Words(NamedTuple):
    vote: str  #: what an item has some of
    judge: str  #: a row of the judges' table
    cast: str  #: the heading for how much each of those said
    source: str  #: what compares items
    chance: str  #: why the ranks could have been others
    spread: str
    thin: int  #: so many votes or fewer say little about an item
    #: Other openings for the sentences of ``diagnose``, which speak of ratings.
    openings: Mapping[str, str]


def _openings(vote: str) -> dict[str, str]:
    return {
        "Further reviews of": f"Further {vote}s with",
        "No single further review": f"No single further {vote}",
        "The judges' comparisons connect all the judged items": f"The {vote}s connect all the items that they name",
        "The judges agree": f"The {vote}s agree",
        "The judges are not shown": f"The {vote}s are not shown",
    }


_RATINGS = Words(
    vote="vote",
    judge="judge",
    cast="Votes",
    source="judge",
    chance="With other judges, or on another day, the ranks would differ.",
    spread="Leniency is how far a judge scores above the others, on the scale. Spread is how far their votes scatter "
    "around the ranking that the others make, once leniency is allowed for; agreement is 1 less that, as a share of "
    "the scale.",
    thin=1,
    openings={},
)
_BALLOTS = Words(
    vote="ballot",
    judge="ballot",
    cast="Items",
    source="ballot",
    chance="A ballot is one order of items, such as a voter's or a race's. With other ballots, the ranks would differ.",
    spread="Spread is by how many places a ballot typically strays from the ranking that the others make. Agreement "
    "is 1 less that, as a share of the distance from the first place to the last.",
    thin=2,
    openings=_openings("ballot"),
)
_COMPARISONS = Words(
    vote="result",
    judge="judge",
    cast="Results",
    source="result",
    chance="If the same pairs met again, some results would change, and the ranks with them.",
    spread="Spread is how far a judge's results typically lie from what the other judges' ranking expects. Agreement "
    "is 1 less that, as a share of the distance from the greatest win to the greatest loss.",
    thin=LEAST_EVIDENCE,
    openings=_openings("result"),
)


def words_for(data: Instance) -> Words:
    return _RATINGS if isinstance(data, Ratings) else _BALLOTS if isinstance(data, Ballots) else _COMPARISONS


def findings_in_words(data: Instance, diagnosis: Diagnosis) -> list[str]:
    words, found = words_for(data), []
    for sentence in diagnosis.sentences:
        if diagnosis.shares is not None and sentence.startswith("Scores explain") and not isinstance(data, Ratings):
            sentence = (
                "Scores explain {explained:.0%} of the differences in the {0}s. No ranking could remove the rest: "
                "{cyclic:.0%} goes round in cycles, and {disputed:.0%} is {0}s that differ on one pair."
            ).format(words.vote, **diagnosis.shares)
        opening = next((each for each in words.openings if sentence.startswith(each)), "")
        found.append(words.openings.get(opening, "") + sentence.removeprefix(opening))
    return found


def warnings_of(data: Instance, ranking: Ranking, diagnosis: Diagnosis, notes: Iterable[str]) -> list[str]:
    """What a reader must know before trusting the counts of who is in and out."""
    words, notes = words_for(data), list(notes)
    found = [note.removeprefix("Warning: ") for note in notes if note.startswith("Warning: ")]
    found += [note for note in notes if note.startswith("The data does not settle the")]
    is_anonymous = isinstance(data, Ratings) and np.diff(data.starts).max() < 2  # then each item is a group
    if diagnosis.groups is not None and not is_anonymous:
        found.append(
            f"The items fall into {diagnosis.groups.nunique():,} groups that no {words.source} compares. Only the "
            "order within each group rests on comparisons, so an item's rank among all may be far off."
        )
    if diagnosis.thin_side:
        found.append(
            f"The place of {counted(len(diagnosis.thin_side), 'item')} as a set rests on just "
            f"{counted(diagnosis.thin_link, words.source)}. The items are {listed(diagnosis.thin_side, 3)}."
        )
    if not (isinstance(data, Comparisons) and data.kind == "ratios"):  # a full matrix has just one for each pair
        found += _thin_evidence(data, ranking, words)
        if diagnosis.concordance is not None and diagnosis.concordance["p_value"] >= SIGNIFICANT:
            found.append(
                f"The {words.source}s are not shown to agree beyond chance, so the order may owe much to luck."
            )
    if any(note.startswith("The scales differ widely") for note in notes):
        found.append("The judges' scales differ widely, so some of them all but drown the others.")
    if ranking.status == "feasible":
        found.append("The search ended before this ranking was proven to be the best.")
    return found


def _thin_evidence(data: Instance, ranking: Ranking, words: Words) -> list[str]:
    items, is_judged, found = ranking.ranks.index, ranking.scores.notna().to_numpy(), []
    if len(unjudged := items[~is_judged]):
        found.append(
            f"No {words.vote} counts for {counted(len(unjudged), 'item')}, placed last: {listed(unjudged, 3)}."
        )
    is_thin = is_judged & (ranking.votes.reindex(items).to_numpy() <= words.thin)
    if isinstance(data, Ballots) and data.unlisted == "last":  # to be left out is evidence too
        is_thin &= data.count.sum() <= words.thin
    if is_thin.any():
        most = f"only one {words.vote}" if words.thin == 1 else f"at most {words.thin} {words.vote}s"
        who = f"{is_thin.sum():,} of {counted(len(items), 'item')} {'has' if is_thin.sum() == 1 else 'have'}"
        found.append(f"The evidence is thin: {who} {most} ({listed(items[is_thin], 3)}).")
    elif any("too few, too one-sided" in note for note in ranking.notes):
        found.append(
            "The evidence is thin: some items' results are too few, too one-sided or too loosely linked, so their "
            "intervals lean on a model."
        )
    return found
