"""Values that Dask holds, one for each partition, and the two things done with them: map, and sum up."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add, call
from typing import Any, Generic, TypeVar
from uuid import uuid4

from rankopt.errors import InputError

Value = TypeVar("Value")
Result = TypeVar("Result")

#: Results are merged on the workers, this many at a time, so that the client receives only one.
FAN_IN = 8


def is_dask_frame(value: object) -> bool:
    """Dask is an extra and slow to load. Whoever holds one of its frames has loaded it."""
    module = sys.modules.get("dask.dataframe")
    return module is not None and isinstance(value, module.DataFrame)


def not_on_partitions(what: str, reason: str) -> InputError:
    """The error for what only data in memory can do."""
    return InputError(
        f"{what} cannot be used with a Dask frame: {reason}. If the votes fit in memory, start from frame.compute()."
    )


class Sized(Generic[Value]):
    """A value with its size in bytes. Dask cannot see into our objects, and spills to disk by what they claim."""

    def __init__(self, value: Value, size: int) -> None:
        self.value, self.size = value, size

    def __sizeof__(self) -> int:
        return self.size


@dataclass(frozen=True, eq=False)
class Partitions(Generic[Value]):
    """A Dask graph, and in it the key of each partition's value. Work runs on the current Client, or on threads.

    The graph is written out here, since ``dask.delayed`` takes longer to state a small product than to compute it.
    """

    graph: Mapping[Any, Any]
    keys: Sequence[Any]

    @classmethod
    def of(cls, frame: Any) -> "Partitions[Any]":
        """The pandas frames that a Dask frame is made of."""
        parts = frame.to_delayed()
        return cls(dict(parts[0].dask), [part.key for part in parts])

    def __len__(self) -> int:
        return len(self.keys)

    def only(self, places: Iterable[int]) -> "Partitions[Value]":
        return Partitions(self.graph, [self.keys[place] for place in places])

    def delayed(self) -> list[Any]:
        """Each value as a ``dask.delayed``."""
        from dask.delayed import Delayed
        from dask.highlevelgraph import HighLevelGraph

        layer = f"partitions-{uuid4().hex}"
        graph = HighLevelGraph.from_collections(layer, self.graph)
        return [Delayed(key, graph, layer=layer) for key in self.keys]  # type: ignore[no-untyped-call]

    def map(self, work: "partial[Result]", *numbers: Sequence[int]) -> "Partitions[Result]":
        """Lazily apply a function to each value, and to the numbers at the same place."""
        name = f"{work.func.__name__.strip('_')}-{uuid4().hex}"
        shared = f"shared-{name}"  # a node of its own, so that the function's arguments go once to each worker
        rows = enumerate(zip(self.keys, *numbers, strict=True))
        tasks: dict[Any, Any] = {(name, place): (call, shared, *row) for place, row in rows}
        return Partitions({**self.graph, shared: work, **tasks}, list(tasks))

    def persisted(self) -> "Partitions[Value]":
        """Compute the values and keep them where they are. A cluster makes them anew if their worker dies."""
        from dask.base import persist

        kept = persist(*self.delayed())  # type: ignore[no-untyped-call]
        return Partitions({key: value for part in kept for key, value in part.dask.items()}, [p.key for p in kept])

    def merged(self, merge: Callable[[Value, Value], Value] = add) -> Value:
        """All values merged into one. The order is fixed, so a sum rounds the same whichever worker ends first."""
        graph, keys = dict(self.graph), list(self.keys)
        while len(keys) > 1:
            name = f"merge-{uuid4().hex}"
            tasks = {(name, k): (reduce, merge, keys[k : k + FAN_IN]) for k in range(0, len(keys), FAN_IN)}
            graph, keys = {**graph, **tasks}, list(tasks)
        result: Value = Partitions(graph, keys).delayed()[0].compute()
        return result
