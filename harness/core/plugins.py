"""What other packages add, through the entry points `harness.systems`, `.measures` and so on."""

from collections.abc import Iterable, Mapping
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from typing import Any, Literal, get_args

from harness.core.errors import HarnessError

Kind = Literal["system", "measure", "judge", "check"]

loaded: set[str] = set()
"""The plug-ins whose code has run in this process."""


def names(kind: Kind) -> list[str]:
    """The names of the installed plug-ins of one kind. Nothing is imported to list them."""
    return sorted(_group(kind).names)


def load(kind: Kind, name: str) -> Any:
    entry, *others = _group(kind).select(name=name)
    if others:
        packages = " and ".join(sorted(_versions([entry, *others])))
        raise HarnessError(f"{packages} each add the {kind} '{name}'; uninstall one")
    loaded.add(name)
    try:
        return entry.load()
    except Exception as error:
        raise fault(kind, name, f"cannot be loaded: {type(error).__name__}: {error}") from error


def load_class(kind: Kind, name: str) -> Any:
    """A subclass of the public base of its kind, such as `harness.System`."""
    found, base = load(kind, name), getattr(import_module("harness"), kind.title())
    if not (isinstance(found, type) and issubclass(found, base)):
        raise fault(kind, name, f"is not a subclass of harness.{base.__name__}")
    return found


def fault(kind: Kind, name: str, cause: str) -> HarnessError:
    package = ", ".join(map(" ".join, _versions(_group(kind).select(name=name)).items()))
    return HarnessError(f"the {kind} '{name}' of {package} {cause}")


def versions(used: Iterable[object]) -> Mapping[str, str]:
    """The versions of the packages behind these plug-ins, and behind any added check."""
    return _versions([*_group("check"), *(entry for thing in used for entry in _entries(thing))])


def is_added(thing: object) -> bool:
    return bool(_entries(thing))


def _entries(thing: object) -> list[EntryPoint]:
    """The entry points of the package that defines the thing's class."""
    root = type(thing).__module__.partition(".")[0]
    groups = map(_group, get_args(Kind)) if root != "harness" else ()
    return [entry for group in groups for entry in group if entry.module.partition(".")[0] == root]


def _versions(entries: Iterable[EntryPoint]) -> dict[str, str]:
    return {entry.dist.name: entry.dist.version for entry in entries if entry.dist}


@cache
def _group(kind: Kind) -> EntryPoints:
    return entry_points(group=f"harness.{kind}s")
