"""The commonest measures on arrays, for the many thousands of rankings of completed keys.

They add in trec_eval's order, so the values are the same as its own.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from harness.scoring.measures.base import MAX_CUTOFF, Measure
from harness.scoring.measures.gains import NormalisedDCG
from harness.scoring.measures.ranks import AveragePrecision, ReciprocalRank
from harness.scoring.measures.sets import Precision, Recall, Success
from harness.scoring.result_pool import Tallies
from harness.stats.imputation import Integers
from harness.stats.paired import Floats


class Hits(NamedTuple):
    """The relevant results above the cutoff, with each query's together and in order."""

    query: Integers
    rank: Integers
    gain: Integers


class Formula(NamedTuple):
    """A measure as a sum over a query's hits, divided by what its key allows."""

    terms: Callable[[Hits], Floats | None]
    """None counts each hit as 1."""
    divisor: Callable[[Tallies, int, int], Floats | int]
    """From the key's relevant documents by gain, the cutoff, and the number of queries."""

    def sums(self, hits: Hits, queries: int) -> Floats:
        return np.asarray(np.bincount(hits.query, self.terms(hits), queries), np.float64)


def formula_of(measure: Measure) -> Formula | None:
    """None for any other measure, even one that extends these."""
    return None if measure.judged_only else _FORMULAS.get(type(measure))


def _places(query: Integers) -> Integers:
    """Each row's place among its query's, from 1."""
    starts = np.flatnonzero(np.diff(query, prepend=-1))
    first = starts.repeat(np.diff(starts, append=len(query)))
    return np.asarray(np.arange(1, len(query) + 1) - first)


def _is_first(hits: Hits) -> Floats:
    return np.asarray((np.diff(hits.query, prepend=-1) != 0).astype(np.float64))


def _discounted(hits: Hits) -> Floats:
    return np.asarray(hits.gain / np.log2(hits.rank + 1))


def _relevant(in_key: Tallies, _: int, queries: int) -> Floats:
    return np.asarray(np.bincount(in_key.query, in_key.size, queries), np.float64)


def _ideal(in_key: Tallies, cutoff: int, queries: int) -> Floats:
    order = np.lexsort((-in_key.grade, in_key.query))
    query, gain, size = (column[order] for column in in_key)
    before = size.cumsum() - size
    before -= before[query.searchsorted(query)]
    size = np.clip((cutoff or MAX_CUTOFF) - before, 0, size)
    query = query.repeat(size)
    return _FORMULAS[NormalisedDCG].sums(Hits(query, _places(query), gain.repeat(size)), queries)


_FORMULAS: dict[type[Measure], Formula] = {
    Precision: Formula(lambda _: None, lambda _, cutoff, __: cutoff),
    Recall: Formula(lambda _: None, _relevant),
    Success: Formula(_is_first, lambda *_: 1),
    ReciprocalRank: Formula(lambda hits: _is_first(hits) / hits.rank, lambda *_: 1),
    AveragePrecision: Formula(lambda hits: _places(hits.query) / hits.rank, _relevant),
    NormalisedDCG: Formula(_discounted, _ideal),
}
