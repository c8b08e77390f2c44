"""A fork copies none of HiGHS's threads, and the child's first integer program would wait for them for ever."""

import os
import sys

#: SciPy carries a HiGHS of its own.
_COPIES = {"highspy": "Highs", "scipy.optimize._highspy._core": "_Highs"}


def end_highs_threads() -> None:
    """End the threads that HiGHS keeps for the calling thread. Its next run starts new ones."""
    for module, name in _COPIES.items():
        if reset := getattr(getattr(sys.modules.get(module), name, None), "resetGlobalScheduler", None):
            reset(True)


def end_highs_threads_at_forks() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=end_highs_threads)
