"""trec_eval's commonest measures in plain arithmetic, to ask what a figure might have been.

pytrec_eval walks every rank down to the last relevant document, and these only the relevant ones.
They add in trec_eval's order, so the values are the same to the last bit.
"""

from bisect import bisect
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache, reduce
from itertools import chain, count, repeat, starmap
from math import log2
from operator import add, truediv

from harness.scoring import trec
from harness.scoring.graded_rankings import GradedRanking, Tally


def evaluate(
    graded_rankings: Sequence[GradedRanking], names: Collection[str]
) -> list[Mapping[str, float]]:
    """As `trec.evaluate`, which it calls if a measure has no formula here."""
    asked = {name: _parts(name) for name in names}
    known = all(word in _FORMULAS for word, _ in asked.values())
    if not known or any(min(ranking.grades) < 1 for ranking in graded_rankings):
        return trec.evaluate(graded_rankings, names)
    return [
        {name: _FORMULAS[word](ranking, cutoff) for name, (word, cutoff) in asked.items()}
        for ranking in graded_rankings
    ]


def _parts(name: str) -> tuple[str, int]:
    word, _, cutoff = name.rpartition("_")
    return (word, int(cutoff)) if cutoff.isdigit() else (name, 0)


def _in_order(terms: Iterable[float]) -> float:
    """From Python 3.12, `sum` corrects its rounding, which trec_eval does not."""
    return reduce(add, terms, 0.0)


def _average_precision(ranking: GradedRanking, _: int) -> float:
    return _in_order(map(truediv, count(1), ranking.slots)) / ranking.relevant


def _ndcg(ranking: GradedRanking, cutoff: int) -> float:
    top = ranking.slots[: bisect(ranking.slots, cutoff)]
    return _dcg(top, ranking.grades) / _ideal_dcg(ranking.in_key, cutoff)


def _dcg(slots: Iterable[int], grades: Iterable[int]) -> float:
    return _in_order(grade / log2(slot + 1) for slot, grade in zip(slots, grades, strict=False))


@lru_cache(maxsize=4096)
def _ideal_dcg(in_key: Tally, cutoff: int) -> float:
    return _dcg(range(1, cutoff + 1), chain.from_iterable(starmap(repeat, in_key)))


_FORMULAS: dict[str, Callable[[GradedRanking, int], float]] = {
    "P": lambda ranking, cutoff: bisect(ranking.slots, cutoff) / cutoff,
    "recall": lambda ranking, cutoff: bisect(ranking.slots, cutoff) / ranking.relevant,
    "recip_rank": lambda ranking, _: 1 / ranking.slots[0],
    "map": _average_precision,
    "ndcg_cut": _ndcg,
}
