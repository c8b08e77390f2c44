"""Side constraints on an order, as linear rows."""

from dataclasses import dataclass

from rankopt.arrays import Floats
from rankopt.solvers.linear import Rows, Variables


@dataclass(frozen=True)
class SideRows:
    """Rows over three kinds of column, for n items.

    - Column i·n + j is 1 if i comes strictly before j.
    - Column n² + m·n + i is 1 if i is among the first ``tops[m]``. No tie crosses the line below those.
    - The ``helpers`` follow: further variables, which mean whatever the rows make them mean.
    """

    size: int
    rows: Rows
    tops: tuple[int, ...]  #: ascending, each from 1 to n − 1
    helpers: Variables
    cost: Floats  #: in the objective, of each column after the first n²
