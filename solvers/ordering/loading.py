"""Compiled modules, loaded only once a search has proved long enough to be worth numba's start."""

from concurrent.futures import wait
from importlib import import_module
from types import ModuleType

from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import on_a_thread

#: What takes more seconds than this is being compiled, and not just loaded.
LONGEST_LOADING = 3.0


def loaded(name: str, budget: TimeBudget) -> ModuleType | None:
    """A compiled module, or None if the budget ends first or it cannot be loaded. The search is exact without it.

    The first run ever compiles for some seconds. On another thread, that holds up no time limit or Ctrl-C.
    """

    def load() -> ModuleType:
        module = import_module(f"rankopt.solvers.ordering.{name}")
        module.warm_up()
        return module

    loading, began = on_a_thread(load), budget.seconds_used
    while not wait([loading], timeout=0.05).done:
        if budget.seconds_used > began + LONGEST_LOADING:
            budget.has_compiled = True
            progress.info("Compiling the search, which is done only once")
        if budget.spent:
            return None
    if (error := loading.exception()) is not None:
        progress.info("Searching without some compiled code, which could not be loaded: %s", error)
        return None
    return loading.result()
