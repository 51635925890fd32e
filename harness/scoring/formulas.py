"""The measures that trec_eval lacks, each on one query's outline."""

from collections.abc import Callable
from math import fsum

from harness.scoring.measures import Measure
from harness.scoring.outlines import Outline


def _f1(measure: Measure, outline: Outline) -> float:
    relevant = sum(size for _, size in outline.in_key)
    return 2 * len(outline.slots) / ((measure.cutoff or 0) + relevant)


def _rbp(measure: Measure, outline: Outline) -> float:
    p = measure.persistence
    return (1 - p) * fsum(p ** (slot - 1) for slot in outline.slots)


def _judged(_: Measure, outline: Outline) -> float:
    return len(outline.slots) / outline.returned


FORMULAS: dict[str, Callable[[Measure, Outline], float]] = {
    "F1": _f1,
    "RBP": _rbp,
    "Judged": _judged,
}
