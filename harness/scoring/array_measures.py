"""The commonest measures on arrays, to ask what a figure might have been: with its ties in another
order, or on the many thousands of rankings of completed keys.

They add in trec_eval's order, so the values are the same as its own.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from math import log2
from typing import NamedTuple

import numpy as np
import polars as pl

from harness.core.arrays import Floats, Integers
from harness.core.key import Key
from harness.formats.query_groups import query_run_lengths
from harness.scoring.graded_rankings import tallies
from harness.scoring.measures.base import MAX_CUTOFF, Measure, Weights
from harness.scoring.measures.gains import NormalisedDCG
from harness.scoring.measures.ranks import AveragePrecision, ReciprocalRank
from harness.scoring.measures.sets import Precision, Recall, Success
from harness.scoring.scores import Score


class Hits(NamedTuple):
    """The relevant results above the cutoff, with each query's together and in order."""

    query: Integers
    rank: Integers
    gain: Integers


class Tallies(NamedTuple):
    """How many documents each query has of each grade."""

    query: Integers
    grade: Integers
    size: Integers


class Formula(NamedTuple):
    """A measure as a sum over a query's hits, divided by what its key allows."""

    terms: Callable[[Hits], Floats | None]
    """None counts each hit as 1."""
    divisor: Callable[[Tallies, int, int], Floats | int]
    """From the key's relevant documents by gain, the cutoff, and the number of queries."""

    def sums(self, hits: Hits, queries: int) -> Floats:
        return np.asarray(np.bincount(hits.query, self.terms(hits), queries), np.float64)

    def divisors(self, in_key: Tallies, measure: Measure, queries: int) -> Floats:
        """1 for a query with nothing relevant, which then scores 0."""
        found = self.divisor(in_key, measure.cutoff or 0, queries)
        return np.where(found, found, 1.0)


def formula_of(measure: Measure) -> Formula | None:
    """None for any other measure, even one that extends these."""
    return None if measure.judged_only else _FORMULAS.get(type(measure))


def by_formula(
    measures: Sequence[Measure], key: Key, hits: pl.DataFrame, level: int, weights: Weights = None
) -> dict[str, Score]:
    """The scores of those measures that have a formula, from a run's judged results in order."""
    queries, lengths = query_run_lengths(hits["query"])
    query = np.array([bisect_left(key.queries, name) for name in queries], np.int64).repeat(lengths)
    rank, grade, scores = hits["rank"].to_numpy(), hits["grade"].to_numpy(), {}
    for measure in measures:
        if formula := formula_of(measure):
            counts, gain = measure.grading(level).apply(grade)
            kept = counts & (rank <= (measure.cutoff or MAX_CUTOFF))
            relevant = Hits(query[kept], rank[kept], gain[kept].astype(np.int64))
            each = formula.sums(relevant, len(key.queries)) / _divisors(measure, key, level)
            values = dict(zip(key.queries, each.tolist(), strict=True))
            scores[measure.name] = Score(measure.mean(values, weights), values)
    return scores


@lru_cache(maxsize=32)
def _divisors(measure: Measure, key: Key, level: int) -> Floats:
    counted = {} if measure.needs == "returned" else tallies(key, measure.grading(level))
    rows = [(n, *each) for n, query in enumerate(key.queries) for each in counted.get(query, ())]
    in_key = Tallies(*np.array(rows, np.int64).reshape(-1, 3).T)
    return _FORMULAS[type(measure)].divisors(in_key, measure, len(key.queries))


def _places(query: Integers) -> Integers:
    """Each row's place among its query's, from 1."""
    starts = np.flatnonzero(np.diff(query, prepend=-1))
    first = starts.repeat(np.diff(starts, append=len(query)))
    return np.asarray(np.arange(1, len(query) + 1) - first)


def _is_first(hits: Hits) -> Floats:
    return np.asarray((np.diff(hits.query, prepend=-1) != 0).astype(np.float64))


def _discounted(hits: Hits) -> Floats:
    return np.asarray(hits.gain / _discounts(int(hits.rank.max(initial=0)).bit_length())[hits.rank])


@cache
def _discounts(bits: int) -> Floats:
    """By rank. On some processors, numpy's logarithm differs from C's in the last bit."""
    return np.array([log2(rank + 1) for rank in range(1 << bits)])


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
