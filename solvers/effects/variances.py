"""The variances of the effects and of the noise, by restricted likelihood.

At its maximum, each variance is its effect's sum of squares over the degrees of freedom that the effect takes up
(Harville 1977). Repeating that converges. The degrees of freedom are traces of the inverse Hessian: exact for a small
table, and else from seeded random probes.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rankopt.arrays import Floats
from rankopt.solvers.deadline import working
from rankopt.solvers.effects.crossed import Effects, Penalties, Table
from rankopt.solvers.likelihoods.newton import solved

#: Each variance has one made-up degree of freedom, at this share of the values' variance: b, e, p, and the noise.
#: Without it a small table often ends at a variance of 0, which would tie every column.
GUESSES = np.array([1 / 3, 1 / 3, 1 / 30, 1 / 3])
#: Up to this many variables the Hessian is inverted. Past this many entries, a seeded draw of the rows is enough.
FEW_VARIABLES, ENOUGH_ENTRIES = 400, 200_000
#: The probes together have about this many entries.
PROBED, MOST_PROBES = 20_000, 10
#: The rounds end when no variance changes by more than this share.
SETTLED = {"exact": 1e-5, "probed": 1e-2}
MOST_ROUNDS = 500

Round = Callable[[Penalties], tuple[Floats, Floats]]


class Learnt(NamedTuple):
    penalties: Penalties
    noise: float  #: the variance of an entry of weight 1


def learnt(table: Table, given: tuple[float | None, ...]) -> Learnt:
    """The penalties, of which those ``given`` stay as they are."""
    rng, is_learnt = np.random.default_rng(0), np.array([each is None for each in given])
    if table.count > ENOUGH_ENTRIES:
        drawn = rng.random(table.weight.shape[0]) < ENOUGH_ENTRIES / table.count
        table = table.rows(drawn | (np.cumsum(table.weight.sum(axis=1) > 0) <= 2))
    weight = table.weight.data
    spread = np.average((table.value - np.average(table.value, weights=weight)) ** 2, weights=weight) or table.unit**2
    way = "exact" if table.size <= FEW_VARIABLES else "probed"
    fit = _exact(table) if way == "exact" else _probed(table, rng)
    variance = guess = spread * GUESSES

    def penalties() -> Penalties:
        return Penalties(*(k or float(variance[-1] / own) for k, own in zip(given, variance, strict=False)))

    for done in range(MOST_ROUNDS):
        working("Learning the variances: round %d", done + 1)
        v, freedom = fit(now := penalties())
        squares = np.array([*((each**2).sum() for each in table.effects(v)), table.misfit(v)])
        freedom = np.append(freedom, table.count - 1 - freedom.sum()).clip(min=0)
        # An effect whose penalty is given has the noise's variance over that, and so tells of the noise.
        squares[-1] += (np.array(now) * squares[:-1])[~is_learnt].sum()
        freedom[-1] += freedom[:-1][~is_learnt].sum()
        variance, previous = (squares + guess) / (freedom + 1), variance
        if np.abs(np.log(variance / previous))[np.append(is_learnt, True)].max() <= SETTLED[way]:
            break
    return Learnt(penalties(), float(variance[-1]))


def _exact(table: Table) -> Round:
    """H is the data's part and each penalty times its effect's squares, which are written out once."""
    columns = [table.effects(each) for each in np.eye(table.size)]
    maps = [np.transpose([column[k] for column in columns]) for k in range(3)]
    squares, plain = np.array([each.T @ each for each in maps]), table.quadratic(Penalties(0, 0, 0))
    of_data, sizes = plain.matrix().toarray(), np.array([len(each) for each in maps])

    def fit(penalties: Penalties) -> tuple[Floats, Floats]:
        inverse = np.linalg.inv(of_data + np.tensordot(penalties, squares, 1))
        return inverse @ plain.linear, sizes - np.array(penalties) * np.tensordot(squares, inverse, 2)

    return fit


def _probed(table: Table, rng: np.random.Generator) -> Round:
    """The same probes serve every round, and each solve begins at the last round's answer."""
    sizes = np.array([len(each) for each in table.effects(np.zeros(table.size))])
    count = int(np.clip(PROBED // table.size, 1, MOST_PROBES))
    probes = [[rng.choice([-1.0, 1.0], size) for size in sizes] for _ in range(count)]
    answers = np.zeros((1 + count, table.size))

    def fit(penalties: Penalties) -> tuple[Floats, Floats]:
        f, roots = table.quadratic(penalties), np.sqrt(penalties)
        scaled = [Effects(*(root * signs for root, signs in zip(roots, probe, strict=True))) for probe in probes]
        for answer, side in zip(answers, [f.linear, *map(table.pull, scaled)], strict=True):
            answer += solved(f, side - f.times(answer), 1e-5 * f.error(side))
        traces = [
            [(one * other).sum() for one, other in zip(probe, table.effects(answer), strict=True)]
            for probe, answer in zip(scaled, answers[1:], strict=True)
        ]
        return answers[0], sizes - np.mean(traces, axis=0)

    return fit
