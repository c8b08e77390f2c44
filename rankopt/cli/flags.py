"""The groups of flags that commands share. Each field's docstring is its line in ``--help``."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from rankopt.cli.terminal import say, show
from rankopt.errors import InputError, counted, listed
from rankopt.instances import Instance
from rankopt.instances.ballots import Unlisted
from rankopt.instances.ratings import Repeats
from rankopt.instances.readers import Layout, read
from rankopt.models import Quota, Ranking
from rankopt.models.options import whole_number
from rankopt.models.panel import DefaultVotes
from rankopt.output import Format
from rankopt.saved import format_of, read_ranking, replace_file
from rankopt.solvers.budget import progress

Column = Annotated[str | None, Parameter(metavar="COLUMN")]
Share = Annotated[list[tuple[int, int, str]] | None, Parameter(metavar="M K ITEMS")]
Range = Annotated[tuple[float, float] | None, Parameter(metavar="LOW HIGH")]


def _given(flags: object) -> dict[str, Any]:
    """The flags that were typed. The rest are left to the library's defaults."""
    return {name: value for name, value in vars(flags).items() if value is not None and value is not False}


@Parameter(name="*", group=Group("Reading", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class ReadingFlags:
    judge: Column = None
    """The column of judges, where it has no usual name."""
    item: Column = None
    """The column of items, where it has no usual name."""
    score: Column = None
    """The column of scores, where it has no usual name."""
    vote_weight: Column = None
    """The column of each vote's weight."""
    judge_weight: Column = None
    """The column of each judge's weight."""
    time: Column = None
    """The column of each vote's date. Old votes then count less."""
    owner: Column = None
    """The column of the judge who owns each item."""
    categories: Column = None
    """The column of each item's categories, parted by a vertical bar."""
    layout: Layout | None = None
    """The table's shape, where its header does not tell."""
    lower_is_better: bool = False
    """A low score is a good one."""
    scale: Range = None
    """The lowest and highest possible score."""
    repeats: Repeats | None = None
    """What to do when a judge votes twice on an item."""
    unlisted: Unlisted | None = None
    """Whether items that a ballot leaves out are ignored, which is the default, or tied last."""
    encoding: str | None = None
    """For a file that is not in UTF-8, UTF-16 or Windows-1252."""

    def read(self, source: Path) -> Instance:
        progress.info("Reading %s", source)
        return read(source, **_given(self))


@Parameter(name="*", group=Group("Model", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class ModelFlags:
    lock: Annotated[list[tuple[str, str]] | None, Parameter(metavar="A B", allow_leading_hyphen=True)] = None
    """Keep item A at or above item B. May be repeated."""
    lock_gap: Annotated[
        list[tuple[str, str, float]] | None, Parameter(metavar="A B GAP", allow_leading_hyphen=True)
    ] = None
    """Keep A's score at least GAP above B's. May be repeated."""
    lock_to: Path | None = None
    """Keep the ranking saved in this CSV or JSON file, while new items find their places."""
    position: Annotated[
        list[tuple[str, int, int]] | None, Parameter(metavar="ITEM BEST WORST", allow_leading_hyphen=True)
    ] = None
    """Kemeny: keep an item's rank within this range. May be repeated."""
    at_least: Share = None
    """Kemeny: at least M of the ITEMS, parted by commas, are in the top K. May be repeated."""
    at_most: Share = None
    """Kemeny: at most M of the ITEMS, parted by commas, are in the top K. May be repeated."""
    ties: bool = False
    """Kemeny: let the consensus have ties."""
    tie_cost: float | None = None
    """Kemeny: the cost of a pair that only one of the judge and the consensus ties. By default 0.5."""
    optima: Annotated[int | None, Parameter(metavar="N")] = None
    """Kemeny: list up to N optima, say whether there is only one, and give each item's best and worst rank."""
    refine: bool = False
    """Ali-Cook-Kress: order each tier by Close Rankings."""
    integer: bool = False
    """Ali-Cook-Kress: give an optimum on the grid of the votes."""
    net: bool = False
    """Borda: count items below less items above, which is fair to partial ballots."""
    tie_points: float | None = None
    """Copeland: the points for a drawn contest. By default 0.5."""
    no_skew: bool = False
    """Keener: leave out the function that damps large wins."""
    bounds: Range = None
    """The lowest and highest score that the result may give."""
    direction: float | None = None
    """How much the direction of a preference counts beside its size, from 0 to 1. By default 0.25."""
    deviation: float | None = None
    """The weight that draws scores toward the votes themselves. By default 0."""
    confidence: list[Literal["intensity", "categories"]] | None = None
    """Trust a pair more when its scores differ more, or its items share categories. May be repeated."""
    equal_say: Literal["vote", "judge"] | None = None
    """Give each vote, or each judge, the same say. By default each pair has the same."""
    normalize: bool = False
    """Stretch each judge's scores over the whole scale."""
    default_votes: DefaultVotes | None = None
    """These judges cast their own mean on each item that they did not score."""
    control_judges: int | None = None
    """Add this many judges who cast the mean of all votes on every item."""
    no_age_discount: bool = False
    """Count old votes in full."""
    as_of: Annotated[str | None, Parameter(metavar="DATE")] = None
    """Count age from this date. By default, from the newest vote."""
    seed: int | None = None
    """For the draw of judges who cast default votes. By default 0."""
    damping: float | None = None
    """PageRank's chance of following an edge. By default 0.85."""
    big_brother: float | None = None
    """The share of each item's flow that PageRank hands to the judges by their weights."""

    def options(self) -> dict[str, Any]:
        """The flags as the models' options."""
        options = _given(self)
        if locks := [*options.pop("lock", ()), *options.pop("lock_gap", ())]:
            options["locks"] = locks
        if self.lock_to is not None:
            options["lock_to"] = read_ranking(self.lock_to)
        if positions := options.pop("position", ()):
            options["positions"] = {item: (best, worst) for item, best, worst in positions}
            if len(options["positions"]) < len(positions):
                raise InputError("--position names one item twice.")
        for limit in ("at_least", "at_most"):
            for number, top, items in options.pop(limit, ()):
                members = next(csv.reader([items.replace("\n", " ").replace("\r", " ")], skipinitialspace=True))
                options.setdefault("quotas", []).append(Quota(members, top, **{limit: number}))
        for switch in ("age_discount", "skew"):
            if options.pop(f"no_{switch}", False):
                options[switch] = False
        return options


@Parameter(name="*", group=Group("Output", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class OutputFlags:
    top: Annotated[int | None, Parameter(metavar="K")] = None
    """Draw a line below the first K items. Only the table is shortened."""
    format: Format | None = None
    """By default a table, or what the output file's extension says."""
    output: Annotated[Path | None, Parameter(alias="-o")] = None
    """Write the result to this file."""

    def checked_format(self, source: Path) -> Format:
        """The format to write. Call it first, so that a slip in these flags does not cost a long solve."""
        if self.top is not None:
            whole_number(self.top, "--top", least=1)
        if self.output is None:
            return self.format or "table"
        try:
            if self.output.is_file() and source.exists() and self.output.samefile(source):
                raise InputError(f"{self.output} holds the votes. Write the result to another file.")
            if not self.output.parent.is_dir():
                raise InputError(f"{self.output} cannot be written: there is no folder {self.output.parent}.")
        except OSError as error:
            raise InputError(f"{self.output} cannot be written: {error.strerror}.") from None
        return format_of(self.output, self.format)

    def tie_notes(self, ranking: Ranking) -> list[str]:
        """A note on the items that are tied across the line, if any are."""
        if self.top is None or not (tied := ranking.tied_across(self.top)):
            return []
        places = counted(self.top - int(ranking.ranks[ranking.ranks <= self.top].max()) + 1, "place")
        return [f"{len(tied):,} items are tied for {places} in the top {self.top}: {listed(tied)}."]

    def deliver(self, result: str, notes: Iterable[str]) -> None:
        """Send the notes and the result where they belong. Notes go first, so that a closed pipe cannot lose them."""
        for note in notes:
            say(f"Note: {note}")
        if self.output is None:
            show(result)
        else:
            replace_file(self.output, result)


#: What a command gets when no flag of a group is typed.
READING, MODEL, OUTPUT = ReadingFlags(), ModelFlags(), OutputFlags()
