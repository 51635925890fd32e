"""One run, several, or runs by name, as a caller gives them: each with the name of its row."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError
from harness.formats.columns import QUERY


def named_runs(runs: Any, baseline: Any = ()) -> dict[str, Any]:
    """A file is given as its `Path`, and anything else as it came."""
    given = [*_each(baseline, "baseline"), *_each(runs, "run")]
    if not given:
        raise HarnessError("give at least one run")
    files = iter(run_names([run for name, run in given if name is None]))
    names = numbered([next(files) if name is None else name for name, _ in given])
    return {name: run for name, (_, run) in zip(names, given, strict=True)}


def run_names(paths: Sequence[Path]) -> list[str]:
    """File names, with as many folders as it takes to tell different files apart."""
    places, names = [path.absolute().parts for path in paths], []
    for path, place in zip(paths, places, strict=True):
        others = [other for other in places if other != place]
        size = next(
            n for n in range(1, len(place) + 2) if all(o[-n:] != place[-n:] for o in others)
        )
        names.append("stdin" if path == Path("-") else Path(*place[-size:]).as_posix())
    return numbered(names)


def _each(given: Any, unnamed: str) -> Iterator[tuple[str | None, Any]]:
    given = list(given) if isinstance(given, Iterator | set) else given
    if isinstance(given, Mapping) and given and all(map(_is_run, given.values())):
        for name, run in given.items():
            yield str(name), Path(run) if isinstance(run, str | PathLike) else run
    elif isinstance(given, list | tuple) and all(map(_is_run, given)):
        for run in given:
            yield from _each(run, unnamed)
    elif isinstance(given, str | PathLike):
        yield None, Path(given)
    else:
        own = getattr(given, "name", None)  # ranx's.
        yield own if own and isinstance(own, str) else unnamed, given


def _is_run(value: Any) -> bool:
    """As against a part of one: a record, or one query's ranking."""
    if isinstance(value, Mapping):
        return any(isinstance(item, Mapping | list | tuple) for item in _first(value.values()))
    if isinstance(value, list | tuple):
        return any(map(_is_record, _first(value)))
    return isinstance(value, str | PathLike | Iterator) or any(
        hasattr(value, method) for method in ("columns", "to_dict", "collect")
    )


def _is_record(item: Any) -> bool:
    """A hit that names its query."""
    if isinstance(item, Mapping):
        return bool(QUERY.candidates(list(item)))
    return len(item) > 2 if isinstance(item, list | tuple) else hasattr(item, "query_id")


def _first(items: Any) -> list[Any]:
    return list(islice(items, 1))


def numbered(names: Sequence[str]) -> list[str]:
    """A name that is taken gets a number: `run`, `run (2)`."""
    seen, distinct = Counter[str](), []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return distinct
