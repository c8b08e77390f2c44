"""Several rules' rows as one."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import block_diag, csr_array, vstack

from rankopt.arrays import Sparse
from rankopt.models.rules.rule import RuleRows
from rankopt.solvers.linear import Variables


def stacked(parts: Sequence[RuleRows], size: int) -> RuleRows:
    """The rows one below another, for ``size`` items. Each part keeps its own helpers, and ``helper`` is never None."""

    def matrix(part: RuleRows, name: str, width: int) -> Sparse:
        own: Sparse | None = getattr(part, name)
        return csr_array((len(part), width)) if own is None else csr_array(own)

    blocks = {}
    for name in {name for part in parts for name in part.quantities}:
        width = size**2 if name in ("in_top", "before") else size
        blocks[name] = csr_array(vstack([matrix(part, name, width) for part in parts], format="csr"))
    helper = [csr_array((0, 0)), *(matrix(part, "helper", len(part.helpers)) for part in parts)]
    return RuleRows(
        low=np.concatenate([np.zeros(0), *(part.low for part in parts)]),
        high=np.concatenate([np.zeros(0), *(part.high for part in parts)]),
        helper=csr_array(block_diag(helper, format="csr")),
        helpers=Variables.joined([part.helpers for part in parts]),
        **blocks,
    )
