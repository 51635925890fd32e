"""Errors that a user can act on. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class HarnessError(Exception):
    """Bad input or usage, or a system that could not run."""


class SystemFailure(HarnessError):
    """A system gave no complete answer, which is not the same as an empty one."""


class Unavailable(HarnessError):
    """A collection or a model is not on this machine and could not be fetched."""


def file_error(path: Path | str, line: int | None, cause: str) -> HarnessError:
    """An error that starts with `file:line:`, the form that editors can jump to."""
    return HarnessError(
        f"{display_path(path)}:{line}: {cause}" if line else f"{display_path(path)}: {cause}"
    )


def display_path(path: Path | str) -> str:
    """A path as the user would type it in the workspace."""
    path = Path(path)
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()


def nearest(word: str, valid: Iterable[str]) -> str:
    """The end of a sentence about a wrong word: the nearest valid one, or else all of them."""
    by_folded = {choice.casefold(): choice for choice in sorted(valid, reverse=True)}
    if close := get_close_matches(word.casefold(), by_folded, n=1, cutoff=0.5):
        return f"did you mean '{by_folded[close[0]]}'?"
    return f"choose from {', '.join(sorted(by_folded.values()))}"
