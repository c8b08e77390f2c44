"""Ballots as runs of choices, and the Plackett-Luce log-likelihood of them with its derivatives.

At each place of a ballot, D is the total worth of the items from there down. A place that holds one item adds
log w − log D. A tier of tied items adds the log of the chance that they all come before those below.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from rankopt.arrays import Floats, totals
from rankopt.errors import TooLargeError
from rankopt.models.probabilistic.observations import Block, Observations
from rankopt.models.probabilistic.unlisted import MOST_WRITTEN_OUT, written_out
from rankopt.solvers.likelihoods.newton import Expansion
from rankopt.solvers.likelihoods.small_ties import SmallTies
from rankopt.solvers.quadratic.function import dot
from rankopt.threads import on_threads, slices

#: Each takes up to 1.3 kB, for the nodes of its integral.
MAX_TIED_ITEMS = 2_000_000
TIED_AT_A_TIME = 20_000
#: Few enough for a thread's tables to stay in the processor's cache.
PLACES_AT_A_TIME = 1 << 17
#: The most by which log-worths may differ.
WIDEST = 600


class Choices:
    """Ballots of one length. Tables have a row for each place, a last one for the unlisted, and a column a ballot."""

    def __init__(self, block: Block, observed: Observations) -> None:
        self.rows, item, tier = block
        self.n_items, length = len(observed.items), item.shape[1]
        self.has_rest = observed.unlisted_last and length < self.n_items
        if self.has_rest and (len(observed) * self.n_items <= MOST_WRITTEN_OUT or 2 * length >= self.n_items):
            (_, item, tier), self.has_rest = written_out(block, self.n_items), False
        self.item = np.ascontiguousarray(item.T, dtype=np.intp)
        self.is_strict = not self.has_rest and bool((tier[:, -1] == item.shape[1] - 1).all())
        if self.is_strict:  # one ballot's pattern serves all
            tier = tier[:1]
        is_chosen = (tier < tier[:, -1:]) | self.has_rest
        begins, ends = np.diff(tier, prepend=-1) > 0, np.diff(tier, append=self.n_items) > 0
        self.is_pick = np.broadcast_to(np.ascontiguousarray((is_chosen & begins & ends).T), self.item.shape)
        self.is_chosen = np.broadcast_to(is_chosen.T, self.item.shape)
        ballot, place = np.nonzero(is_chosen & ~(begins & ends))
        self.tied, self.tied_item = (place, ballot), item[ballot, place]
        self.tie_starts = np.append(np.flatnonzero(begins[ballot, place]), len(ballot))
        last = self.tie_starts[1:] - 1
        self.below_tie = place[last] + 1, ballot[last]
        self.tie_of = np.repeat(np.arange(len(last)), np.diff(self.tie_starts))

    def from_here_down(self, by_item: Floats) -> Floats:
        """At each place, the sum of a value over the items from there down."""
        table = np.zeros((len(self.item) + 1, len(self.rows)))
        by_item.take(self.item, out=table[:-1], mode="wrap")  # the default mode would fill a buffer first
        if self.has_rest:
            table[-1] = by_item.sum() - table.sum(axis=0)
        return _accumulated(table[::-1])[::-1]

    def down_to_each(self, by_place: Floats) -> Floats:
        """For each item, the sum of a value over all places at or above it: the transpose of the above."""
        table = _accumulated(by_place)
        if not self.has_rest:
            return totals(self.item.ravel(), table[:-1].ravel(), self.n_items)
        return np.asarray(totals(self.item.ravel(), (table[:-1] - table[-1]).ravel(), self.n_items) + table[-1].sum())

    def at(self, scores: Floats) -> tuple[Floats, Floats, list[tuple[slice, SmallTies]]]:
        """Each ballot's log-probability; the table of D; and the ties' chances, in batches of members."""
        worth = np.exp(scores)
        total = np.maximum(self.from_here_down(worth), worth.min())
        log_chance = ((scores.take(self.item) - np.log(total[:-1])) * self.is_pick).sum(axis=0)
        log_ratio = scores[self.tied_item] - np.log(total[self.below_tie])[self.tie_of]
        ties = []
        for events in self._batches:
            starts = self.tie_starts[events.start : events.stop + 1]
            members = slice(starts[0], starts[-1])
            ties.append((members, SmallTies(log_ratio[members], starts - starts[0])))
            log_chance += totals(self.below_tie[1][events], ties[-1][1].log_chance, len(log_chance))
        return log_chance, total, ties

    def expand(self, scores: Floats, weight: Floats, picks: Floats) -> Expansion:
        """The weighted log-likelihood of these ballots. ``picks`` is by item: the weight of its untied choices."""
        if self.is_strict:
            return self._expand_strict(scores, weight, picks)
        (log_chance, total, ties), worth, tied_weight = self.at(scores), np.exp(scores), weight[self.tied[1]]

        def charged(by_member: Floats) -> tuple[Floats, Floats]:
            """What the tied items gain, those below them lose: by item, and by tie."""
            return totals(self.tied_item, by_member, self.n_items), totals(self.tie_of, by_member)

        gain, loss = charged(tied_weight * np.concatenate([np.zeros(0), *(tie.slope for _, tie in ties)]))
        rate = np.zeros(total.shape)
        rate[:-1] = self.is_pick * weight
        rate[self.below_tie] += loss
        rate /= total
        expected = worth * self.down_to_each(rate.copy())

        def information(change: Floats) -> Floats:
            mean = self.from_here_down(worth * change) / total
            relative = change[self.tied_item] - mean[self.below_tie][self.tie_of]
            turned = [tie.hessian_times(relative[members]) for members, tie in ties]
            more_gain, more_loss = charged(tied_weight * np.concatenate([np.zeros(0), *turned]))
            mean *= rate
            mean[self.below_tie] -= more_loss / total[self.below_tie]
            return np.asarray(expected * change - worth * self.down_to_each(mean) - more_gain)

        return Expansion(float((weight * log_chance).sum()), picks + gain - expected, information, expected + gain)

    def _expand_strict(self, scores: Floats, weight: Floats, picks: Floats) -> Expansion:
        """The same without ties or unlisted items, in a third of the time."""
        worth, item = np.exp(scores), self.item

        def down_to_each(by_choice: Floats) -> Floats:
            """The last item is on offer at every choice. Its row of the table is not read."""
            by_choice[-1] = 0
            return _by_item(self, _accumulated(by_choice))

        def information(change: Floats) -> Floats:
            table = _accumulated((worth * change).take(item)[::-1])[::-1]
            table *= rate_over_total
            return expected * change - worth * down_to_each(table)

        own = worth.take(item)
        total = _accumulated(own[::-1].copy())[::-1]
        value = dot(weight, _log_products(own[:-1] / total[:-1]))
        rate = weight / total
        rate_over_total = rate / total
        # An item gains its chance to be passed over at its own choice, and loses its chances at the earlier ones.
        # Taking a chance from 1 instead would cost a large count its digits.
        slope = np.zeros(item.shape)
        slope[:-1] = rate[:-1] * total[1:]
        slope[1:] -= own[1:] * _accumulated(rate[:-1])
        gradient = _by_item(self, slope)
        expected = picks - gradient
        # Unlike MM's scaling, the true diagonal is nearly the whole information where the items are well mixed.
        diagonal = np.maximum(expected - worth**2 * down_to_each(rate_over_total.copy()), 1e-14 * expected)
        return Expansion(float(value), gradient, information, diagonal)

    @cached_property
    def _batches(self) -> list[slice]:
        cuts = np.searchsorted(self.tie_starts, np.arange(0, self.tie_starts[-1], TIED_AT_A_TIME))
        cuts = np.unique(np.append(cuts, len(self.tie_starts) - 1))
        return list(map(slice, cuts[:-1], cuts[1:]))


class ChoiceLikelihood:
    """The log-likelihood of all the ballots, as a function of the log-worths."""

    def __init__(self, observed: Observations) -> None:
        places = max(PLACES_AT_A_TIME, 8 * len(observed.items))
        blocks = [
            Block(*(table[rows] for table in block))
            for block in observed.blocks
            for rows in slices(len(block.rows), max(places // block.item.shape[1], 1))
        ]
        self.observed, self.parts = observed, [Choices(block, observed) for block in blocks]
        if (tied := sum(len(part.tied_item) for part in self.parts)) > MAX_TIED_ITEMS:
            raise TooLargeError(
                f"Plackett-Luce takes an integral for each of {tied:,} tied votes, past its limit of "
                f"{MAX_TIED_ITEMS:,}. close-rankings has no such limit."
            )

    def log_chances(self, scores: Floats) -> Floats:
        """Each ballot's log-probability."""
        found = np.zeros(len(self.observed))
        for part in self.parts:
            found[part.rows] = part.at(_centred(scores))[0]
        return found

    def times_chosen(self, weight: Floats) -> Floats:
        """By item: the weight of the ballots that put it above another."""
        counts = (_by_item(part, part.is_chosen * weight[part.rows]) for part in self.parts)
        return sum(counts, np.zeros(len(self.observed.items)))

    def weighted(self, weight: Floats) -> Callable[[Floats], Expansion]:
        """The likelihood with these weights on the ballots."""
        own = [(part, weight[part.rows], _by_item(part, part.is_pick * weight[part.rows])) for part in self.parts]

        def expand(scores: Floats) -> Expansion:
            zeros = np.zeros(len(scores))
            if not own or np.ptp(scores) > WIDEST:  # the worths would overflow
                return Expansion(-np.inf if own else 0.0, zeros, lambda change: change, zeros)
            centred = _centred(scores)
            return Expansion.total(list(on_threads(lambda each: each[0].expand(centred, *each[1:]), own)))

        return expand


def _by_item(part: Choices, by_place: Floats) -> Floats:
    return totals(part.item.ravel(), by_place.ravel(), part.n_items)


def _log_products(chances: Floats) -> Floats:
    """By column. One logarithm for each is far quicker than many, and serves unless the product underflows."""
    product = chances.prod(axis=0)
    return np.asarray(np.log(product) if product.min() > 1e-300 else np.log(chances).sum(axis=0))


def _centred(scores: Floats) -> Floats:
    return scores - float(scores.max() + scores.min()) / 2


def _accumulated(table: Floats) -> Floats:
    """Running sums down the rows, in place. Where rows are long, adding them whole is far quicker than cumsum."""
    if table.shape[1] < 200:
        return np.cumsum(table, axis=0, out=table)
    for row in range(1, len(table)):
        table[row] += table[row - 1]
    return table
