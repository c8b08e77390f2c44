"""The instances of a comparison: from files, folders, or a generator over a range of sizes."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from rankopt.errors import InputError, quoted
from rankopt.instances import Instance, generators
from rankopt.instances.readers import addresses, read
from rankopt.methods import instance_of
from rankopt.models.options import one_of, whole_number

Generator: TypeAlias = Literal["panel", "ballots", "tournament"]
#: Instances by name. Each is loaded only when its turn comes.
Cases: TypeAlias = dict[str, Callable[[], Instance]]

_NOT_DATA = ("readme", "license", "licence", "sources", ".")


def cases_of(sources: Any, reading: Callable[[Any], Instance] = read) -> Cases:
    """Paths of files and folders, and URLs; or instances, or functions that make them, by name."""
    if isinstance(sources, Mapping):
        return {str(name): data if callable(data) else _later(instance_of, data) for name, data in sources.items()}
    if isinstance(sources, str | os.PathLike | Instance):
        sources = [sources]
    if not isinstance(sources, list | tuple):
        raise InputError("Give the instances as a list of paths, or as a dict by name.")
    cases: Cases = {}
    for number, source in enumerate(sources, start=1):
        if not isinstance(source, str | os.PathLike):
            cases[f"instance {number}"] = _later(instance_of, source)
        elif addresses.is_url(source):  # two may differ only in what is not shown
            name = addresses.shown(source)
            cases[f"{name} ({number})" if name in cases else name] = _later(reading, source)
        elif not Path(source).exists():
            raise InputError(f"There is no file or folder {quoted(source)}.")
        else:
            cases |= {str(path): _later(reading, path) for path in _files(Path(source))}
    return cases


def generated(kind: Generator, sizes: Iterable[int], seeds: int = 1) -> Cases:
    """One instance for each number of items and each seed.

    A panel has as many judges as items, with up to 10 votes each; ballots are 11 full orders; a tournament has 10
    games for each item.
    """
    one_of(kind, "The generator", get_args(Generator))

    def make(case: tuple[int, int]) -> Instance:
        items, seed = case
        if kind == "panel":
            return generators.rating_panel(items, items, min(items, 10), seed=seed).data
        if kind == "ballots":
            return generators.noisy_ballots(items, 11, seed=seed).data
        return generators.tournament(items, 10 * items, seed=seed).data

    checked = [whole_number(size, "A size", least=2) for size in sizes]
    every_seed = range(whole_number(seeds, "The number of seeds", least=1, most=10_000))
    return {f"{kind}-{size}-seed{seed}": _later(make, (size, seed)) for size in checked for seed in every_seed}


def _later(load: Callable[[Any], Instance], source: Any) -> Callable[[], Instance]:
    return lambda: load(source)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(each for each in path.iterdir() if each.is_file() and not each.name.lower().startswith(_NOT_DATA))
