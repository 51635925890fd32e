"""Work that several checks need, done once for a run."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from harness.scoring.scored_run import ScoredRun

T = TypeVar("T")


def once_per_run(work: Callable[[ScoredRun], T]) -> Callable[[ScoredRun], T]:
    """Unlike `functools.cache`, this does not keep the run in memory."""
    done: WeakKeyDictionary[ScoredRun, T] = WeakKeyDictionary()

    @wraps(work)
    def remembered(scored: ScoredRun) -> T:
        if scored not in done:
            done[scored] = work(scored)
        return done[scored]

    return remembered
