"""Sums of grades, such as P@k, corrected by a person's grades for a random few single pairs."""

from collections.abc import Collection, Mapping
from dataclasses import field
from functools import lru_cache
from itertools import chain
from math import fsum
from typing import TypeGuard

import numpy as np
import polars as pl

from harness.core.arrays import Floats, Integers
from harness.core.frozen import frozen
from harness.core.key import Check, Key
from harness.core.run import Run
from harness.scoring.corrections import Correction, Shares
from harness.scoring.graded_rankings import Grading
from harness.scoring.measures import parse_measure
from harness.scoring.measures.base import Measure, WeightedSum
from harness.stats.estimate import Doubt
from harness.stats.regression import Gains


@frozen(eq=False)
class CorrectedSum(Correction):
    """A run's figure as a sum over the check's pairs, from which any part's error follows."""

    gains: Gains = field(repr=False)
    slots: Floats = field(repr=False)
    """The weight of each pair's rank in the run."""

    def doubt(self, shares: Shares, less: Correction | None = None) -> Doubt:
        gains, weights = self._weighted(shares, less)
        return gains.doubt(weights)

    def grades_needed(self, kept: float, shares: Shares, less: Correction | None = None) -> int:
        gains, weights = self._weighted(shares, less)
        return gains.grades_needed(weights, kept)

    def _weighted(self, shares: Shares, less: Correction | None) -> tuple[Gains, Floats]:
        """The pairs of these queries alone, so that a slice costs no more than its size."""
        by_query = [_rows_by_query(self.check).get(query, []) for query in shares]
        rows = np.fromiter(chain.from_iterable(by_query), np.int64)
        slots = self.slots[rows] - (less.slots[rows] if isinstance(less, CorrectedSum) else 0)
        each = np.fromiter(shares.values(), np.float64).repeat([*map(len, by_query)])
        return self.gains.of_pairs(rows), slots * each


@lru_cache(maxsize=4)
def _rows_by_query(check: Check) -> dict[str, list[int]]:
    return dict(check.table.with_row_index().group_by("query").agg("index").iter_rows())


def can_correct(measure: Measure) -> TypeGuard[WeightedSum]:
    """Judged-only measures close up the ranks, so a pair has no weight of its own."""
    return isinstance(measure, WeightedSum) and not measure.judged_only


def nearest_sum(measure: Measure) -> Measure:
    """The measure most like this one that a draw of single pairs can correct."""
    if can_correct(measure):
        return measure
    family = "DCG" if measure.graded else f"P(rel={measure.rel})" if measure.rel else "P"
    return parse_measure(f"{family}@{min(measure.cutoff or 10, 20)}")


def rank_weights(measure: WeightedSum, ranks: Integers) -> Floats:
    """The weight of each rank, where 0 stands for a document that was not returned."""
    last = int(ranks.max(initial=0))
    by_rank = np.zeros(last + 1)
    counted = range(1, min(measure.cutoff or last, last) + 1)
    by_rank[counted] = [measure.weight(rank) for rank in counted]
    return by_rank[ranks]


def corrected_sum(
    run: Run,
    key: Key,
    measure: WeightedSum,
    graded: Mapping[str, float],
    relevance_level: int,
    scope: Collection[str] | None,
) -> CorrectedSum:
    """The run's figure by the key's check. `graded` has each query's value by the key's grades."""
    assert key.check
    gains, top = gains_of(key.check, measure.grading(relevance_level))
    slots = _slots(run, key, key.check, measure, scope)
    inside = slots.drop_nulls("pair")
    by_pair = np.zeros(key.check.table.height)
    by_pair[inside["pair"].to_numpy()] = inside["weight"].to_numpy()
    values, residuals = (
        _by_query(inside, pl.col("weight") * worth[inside["pair"].to_numpy()], key)
        for worth in (gains.guesses, gains.values - gains.guesses)
    )
    if not key.check.table["grade"].gather(inside["pair"]).has_nulls():
        # The person has graded all that this run returns, so nothing about it is estimated.
        by_pair, residuals = 0 * by_pair, dict.fromkeys(residuals, 0.0)
    moves = {query: values[query] - graded[query] for query in values}
    outside = _by_query(slots.filter(pl.col("pair").is_null()), pl.col("weight") * top, key)
    deepest = measure.cutoff or slots.select(pl.max("slot")).item() or 1
    best = min(top * float(rank_weights(measure, np.arange(deepest + 1)).sum()), measure.highest)
    return CorrectedSum(key.check, moves, residuals, outside, best, gains, by_pair)


def relevant_shares(check: Check, level: int) -> tuple[float, float]:
    """The shares of the model's pairs that it calls relevant, and that the person would."""
    by_model = check.table["model"]
    given = by_model.is_not_null().to_numpy()
    guesses = gains_of(check, Grading(level))[0].guesses[given]
    return float((by_model.drop_nulls() >= level).to_numpy().mean()), float(guesses.mean())


@lru_cache(maxsize=8)
def gains_of(check: Check, grading: Grading) -> tuple[Gains, int]:
    """The worth of each of the check's pairs, and the most that a pair can be worth."""
    table = check.table
    grades = {*table["model"].drop_nulls(), *table["grade"].drop_nulls(), grading.lowest}
    worth = {grade: grading.gain(grade) for grade in grades}
    gains = table["grade"].replace_strict(worth, default=None, return_dtype=pl.Float64).to_numpy()
    groups = table.select(pl.col("model", "query").rank("dense").fill_null(0).cast(pl.Int64))
    classes, queries = groups.to_numpy().T
    top, chances, drawn = max(worth.values()), table["chance"].to_numpy(), table["drawn"].to_numpy()
    if not check.by_pairs:  # The pairs of whole queries then tell how lenient the model is.
        drawn = table["query"].is_in(check.queries).to_numpy()
    return Gains.estimated(classes, queries, chances, drawn, gains, top), top


def _slots(
    run: Run, key: Key, check: Check, measure: WeightedSum, scope: Collection[str] | None
) -> pl.DataFrame:
    """The results that count: query, slot, weight, and the pair's row in the check, if any."""
    rows = (run.top(measure.cutoff) if measure.cutoff else run).table.select("query", "doc")
    rows = rows.filter(pl.col("query").is_in(key.queries))
    if scope is not None:
        rows = rows.filter(pl.col("doc").is_in(list(scope)))
    rows = rows.with_columns(slot=pl.int_range(1, pl.len() + 1).over("query"))
    pairs = check.table.select("query", "doc").with_row_index("pair")
    rows = rows.join(pairs, on=["query", "doc"], how="left", maintain_order="left")
    return rows.with_columns(weight=rank_weights(measure, rows["slot"].to_numpy()))


def _by_query(slots: pl.DataFrame, worth: pl.Expr, key: Key) -> dict[str, float]:
    terms = slots.select("query", worth=worth).group_by("query").agg("worth")
    return dict.fromkeys(key.queries, 0.0) | {query: fsum(x) for query, x in terms.iter_rows()}
