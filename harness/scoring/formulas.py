"""The measures that trec_eval lacks, each on one query's outline."""

from collections.abc import Callable
from math import fsum

from harness.scoring.graded_rankings import GradedRanking
from harness.scoring.measures import Measure


def _f1(measure: Measure, graded: GradedRanking) -> float:
    relevant = sum(size for _, size in graded.in_key)
    return 2 * len(graded.slots) / ((measure.cutoff or 0) + relevant)


def _rbp(measure: Measure, graded: GradedRanking) -> float:
    p = measure.persistence
    return (1 - p) * fsum(p ** (slot - 1) for slot in graded.slots)


def _judged(_: Measure, graded: GradedRanking) -> float:
    return len(graded.slots) / graded.returned


FORMULAS: dict[str, Callable[[Measure, GradedRanking], float]] = {
    "F1": _f1,
    "RBP": _rbp,
    "Judged": _judged,
}
