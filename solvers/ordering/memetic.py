"""The search for record orders: anneal a population, then cross its members while keeping them apart.

Annealing settles the heavy pairs early, each run in its own way, and crossing combines what the runs got right. The
rule for survival is that of Lugo, Segura and Miranda (2022): the distance that is demanded between survivors falls
to 0 by the end of the run. So a run must know its length, and a short one is not the beginning of a long one.
"""

from collections.abc import Callable, Iterator

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.ordering.breeding import breed, cool
from rankopt.solvers.ordering.sweeps import Whole, in_blocks

#: In root mean square margins: a founder's first heat, a child's, and a founder's last. The range is narrower where the
#: margins are alike, since nothing settles above the largest, and nothing stirs far below the smallest.
HOT, WARM, COLD = 3.0, 0.3, 0.01
#: The warmest child gets so many sweeps. The coolest begins at this share of its heat.
CHILD_SWEEPS, COOLEST = 30, 0.01
#: The founders take this share of a run, and each needs so many sweeps for each thing.
FOUNDING_SHARE, FOUNDER_SWEEPS = 0.35, 25
#: Fewer founders than this gain too little from crossing. Then one is annealed for the whole run.
FEWEST_FOUNDERS, MOST_FOUNDERS = 4, 200
#: A sweep's effort is about size · (size + OVERHEAD) pairs. A slice of so many pairs takes some 30 ms.
OVERHEAD, SLICE = 100, 100_000_000


class MemeticSearch:
    """``margin`` is what is saved by putting i before j. ``steered`` is the same, with the forced pairs made heavy."""

    def __init__(self, steered: Floats, margin: Floats) -> None:
        self._blocks, factor = in_blocks(steered)
        self._size, sizes = len(margin), factor * margin[margin > 0]
        sizes = sizes if len(sizes) else np.ones(1)
        typical = np.sqrt(np.mean(sizes**2))
        self._hot, self._warm = min(HOT * typical, 0.6 * sizes.max()), WARM * typical
        self._cold = max(COLD * typical, 0.1 * sizes.min())

    def sweeps_in(self, pairs: float) -> int:
        """The number of sweeps that are as much effort as so many pairs."""
        return max(int(pairs / (self._size * (self._size + OVERHEAD))), 1)

    def run(
        self, start: Codes, sweeps: int, seed: int, clock: Callable[[], float] | None = None
    ) -> Iterator[tuple[int, Codes] | None]:
        """Yield after each slice: a local optimum with its cost in the search's own units, or else None.

        A ``clock`` says what share of the run is over, and ``sweeps`` is then only an estimate. Without one the sweeps
        are counted, and the run is repeatable.
        """
        rng, made, stride = np.random.default_rng(seed), 0, self.sweeps_in(SLICE)
        over = clock or (lambda: made / sweeps)
        count = int(min(FOUNDING_SHARE * sweeps / (FOUNDER_SWEEPS * self._size), np.sqrt(sweeps) / 25, MOST_FOUNDERS))
        count, share = (count, FOUNDING_SHARE / count) if count >= FEWEST_FOUNDERS else (1, 0.95)

        heats, founders = np.geomspace(self._hot, self._cold, int(share * sweeps) + 1), list[tuple[int, Whole]]()
        while not founders or (len(founders) < count and over() < FOUNDING_SHARE + share):
            order, began, is_last = start.astype(np.int32), over(), False
            while not is_last:
                done = min(round((over() - began) / share * len(heats)), len(heats))
                stretch, is_last = heats[done : done + stride], done + stride >= len(heats)
                cost = cool(self._blocks, order, stretch, is_last, int(rng.integers(2**32)))
                made += len(stretch)
                yield (cost, order.astype(np.int64)) if is_last else None
            founders.append((cost, order))
        if len(founders) == 1:
            return

        costs, orders = (np.array(2 * each) for each in zip(*founders, strict=True))
        positions = np.argsort(orders[: len(founders)], axis=1)
        distance = np.abs(positions - np.roll(positions, 1, axis=0)).sum(axis=1).mean()
        began = over()
        while (now := over()) < 1:
            # Warm children reach other basins. Cool ones keep their parents' light pairs, and cost less.
            coolness = rng.random() ** 1.5
            heats = self._warm * COOLEST**coolness * np.geomspace(1, 0.04, int(CHILD_SWEEPS * (1 - coolness)))
            apart, sweeps_now = distance * (1 - now) / (1 - began), min(stride, sweeps // 50 + 1)
            made += breed(self._blocks, orders, costs, heats, apart, sweeps_now, int(rng.integers(2**32)))
            yield int(costs[0]), orders[0].astype(np.int64)


def warm_up() -> None:
    """Compile, or load what was compiled before."""
    blocks, orders = in_blocks(np.zeros((2, 2)))[0], np.array([[0, 1], [1, 0]], dtype=np.int32)
    cool(blocks, orders[0], np.zeros(1), True, 0)
    breed(blocks, orders, np.zeros(2, dtype=np.int64), np.zeros(1), 0.0, 1, 0)
