"""Figures from a sampled key, where each judged document stands for others like it.

The relevant documents that a system found, and those that it missed, are each the number seen plus
an estimate for the part that was not drawn. The interval comes from draws of those two estimates.
"""

import math
from collections.abc import Collection, Sequence
from math import fsum
from typing import TypeGuard

import numpy as np
import polars as pl
from numpy.typing import NDArray

from harness.core.key import Key
from harness.core.run import Run
from harness.data.keys.candidates import PAIR
from harness.scoring.measures import Measure
from harness.scoring.measures.base import OfTotals, Weights
from harness.scoring.scorer import score
from harness.scoring.scores import Score, Scores
from harness.stats.paired import effective_number

_DRAWS = 4000
_PRIOR = 0.5
"""Jeffreys' half an observation: seeing nothing relevant does not show that there is nothing."""

Simulated = tuple[float, NDArray[np.float64]]
"""An estimated count, and draws of what it may really be."""


def estimate(
    run: Run,
    key: Key,
    measures: Sequence[Measure],
    relevance_level: int = 1,
    scope: Collection[str] | None = None,
    weights: Weights = None,
) -> Scores:
    """Leaves out what the sample cannot give, which is everything while a pair is open."""
    pairs = _weighted(key)
    exact = [m for m in measures if _needs_no_estimate(m, run, key)]
    scores = score(run, key, exact, relevance_level, scope, weights=weights)
    if pairs["grade"].has_nulls():
        return Scores(scores.counts)
    by_measure = dict(scores.by_measure)
    pairs = pairs.with_columns(share=_query_share(weights)).filter(pl.col("share") > 0)
    for measure in measures:
        if measure not in exact and _estimable(measure):
            slots = _slots(run, pairs, measure.cutoff, scope, weights)
            by_measure[measure.name] = _estimated(measure, slots, pairs, relevance_level)
    return Scores(scores.counts, by_measure)


def difference_interval(
    runs: Sequence[Run],
    key: Key,
    measure: Measure,
    relevance_level: int,
    scope: Collection[str] | None,
    weights: Weights,
) -> tuple[float, float]:
    """The 95% interval of the first run's figure less the second's.

    What both runs return cancels out, so like runs differ by far less than either is uncertain.
    """
    assert _estimable(measure)
    random = np.random.default_rng(0)
    relevant = pl.col("grade") >= measure.lowest_grade(relevance_level)
    pairs = _weighted(key).with_columns(share=_query_share(weights), relevant=relevant)
    pairs = pairs.filter(pl.col("share") > 0)
    ours, theirs = (_slots(run, pairs, measure.cutoff, scope, weights) for run in runs)
    parts = ours.join(theirs, PAIR, "anti"), theirs.join(ours, PAIR, "anti")
    shared = _found(pairs, ours.join(theirs, PAIR, "semi"), random)
    gained, lost = (_found(pairs, part, random) for part in parts)
    missed = _missed(pairs, pl.concat([ours, theirs]), random)
    both, won, other, rest = (draws for _, draws in (shared, gained, lost, missed))
    queries = pairs["query"].n_unique()
    first = measure.of_totals(both + won, rest + other, queries)
    second = measure.of_totals(both + other, rest + won, queries)
    low, high = np.quantile(first - second, [0.025, 0.975])
    return float(low), float(high)


def can_estimate(measure: Measure, run: Run, key: Key) -> bool:
    return _estimable(measure) or _needs_no_estimate(measure, run, key)


def judgments_needed(key: Key, narrowed_to: float) -> int:
    """Roughly how many judgments a query would leave this share of an interval's width.

    A simple random sample's variance goes with 1/drawn − 1/all.
    """
    pairs = _weighted(key)
    queries = pairs["query"].n_unique()
    drawn, corpus = pairs.height / queries, float(pairs["weight"].sum()) / queries
    return math.ceil(1 / (narrowed_to**2 * (1 / drawn - 1 / corpus) + 1 / corpus) - 1e-6)


def _weighted(key: Key) -> pl.DataFrame:
    if key.sample is None:
        raise ValueError("only a sampled key has weights")
    weight = pl.col("size") / pl.len().over("query", "stratum")
    drawn = key.sample.select(*PAIR, "stratum", weight=weight)
    return drawn.join(key.table, on=PAIR, how="left", maintain_order="left")


def _query_share(weights: Weights) -> pl.Expr:
    """The weight of a row's query, where 1 is the mean of those that weigh anything."""
    if weights is None:
        return pl.lit(1.0)
    usual = fsum(weights.values()) / sum(map(bool, weights.values()))
    return pl.col("query").replace_strict(weights, default=0, return_dtype=pl.Float64) / usual


def _slots(
    run: Run,
    pairs: pl.DataFrame,
    cutoff: int | None,
    scope: Collection[str] | None = None,
    weights: Weights = None,
) -> pl.DataFrame:
    top = (run.top(cutoff) if cutoff else run).table.join(pairs, on="query", how="semi")
    top = top if scope is None else top.filter(pl.col("doc").is_in(list(scope)))
    return top.select(*PAIR, share=_query_share(weights))


def _estimable(measure: Measure) -> TypeGuard[OfTotals]:
    return isinstance(measure, OfTotals) and not measure.judged_only


def _needs_no_estimate(measure: Measure, run: Run, key: Key) -> bool:
    """Whether it looks only at returned documents, and the key judges them all."""
    if measure.needs != "returned":
        return False
    unjudged = _slots(run, key.table, measure.cutoff).join(key.table, on=PAIR, how="anti")
    return not measure.lowest_grade(1) or unjudged.is_empty()


def _estimated(measure: OfTotals, slots: pl.DataFrame, pairs: pl.DataFrame, level: int) -> Score:
    random = np.random.default_rng(0)
    pairs = pairs.with_columns(relevant=pl.col("grade") >= measure.lowest_grade(level))
    found, found_draws = _found(pairs, slots, random)
    missed, missed_draws = _missed(pairs, slots, random)
    if measure.needs == "relevant" and found + missed == 0:
        return Score(0.0, interval=(0.0, float(bool(found_draws.any() or missed_draws.any()))))
    queries = pairs["query"].n_unique()
    value = float(measure.of_totals(found, missed, queries))
    low, high = np.quantile(measure.of_totals(found_draws, missed_draws, queries), [0.025, 0.975])
    return Score(value, interval=(min(float(low), value), max(float(high), value)))


def _found(pairs: pl.DataFrame, slots: pl.DataFrame, random: "np.random.Generator") -> Simulated:
    """The returned documents that were not drawn are relevant as often as those that were."""
    returned = pairs.join(slots, on=PAIR, how="semi", maintain_order="left")
    undrawn = slots.join(pairs, on=PAIR, how="anti")["share"].to_numpy()
    relevant, share = returned["relevant"].to_numpy(), returned["share"].to_numpy()
    stands_for = (returned["weight"].to_numpy() - 1) * share
    rate = effective = 0.0
    if (mass := float(stands_for.sum())) > 0:
        rate = min(float(stands_for[relevant].sum()) / mass, 1.0)
        effective = mass**2 / float((stands_for**2).sum())
    rates = random.beta(effective * rate + _PRIOR, effective * (1 - rate) + _PRIOR, _DRAWS)
    seen, unseen = float(share[relevant].sum()), float(undrawn.sum())
    trials = round(effective_number(undrawn)) if unseen else 0
    return seen + unseen * rate, seen + random.binomial(trials, rates) * (unseen / (trials or 1))


def _missed(pairs: pl.DataFrame, slots: pl.DataFrame, random: "np.random.Generator") -> Simulated:
    """The relevant documents outside the slots, with a gamma posterior on what a stratum hides."""
    others = pairs.join(slots, on=PAIR, how="anti", maintain_order="left")
    total = float(others.filter("relevant")["share"].sum())
    draws = np.full(_DRAWS, total)
    thinned = others.filter(pl.col("weight") > 1 + 1e-9).partition_by("stratum", as_dict=True)
    for _, stratum in sorted(thinned.items()):
        weight, relevant = stratum["weight"].to_numpy(), stratum["relevant"].to_numpy()
        share = stratum["share"].to_numpy()
        hidden, spread = (weight - 1) * share, weight * (weight - 1) * share**2
        mean = hidden[relevant].sum() + _PRIOR * hidden.mean()
        variance = spread[relevant].sum() + _PRIOR * spread.mean()
        total += float(hidden[relevant].sum())
        draws += random.gamma(mean**2 / variance, variance / mean, _DRAWS)
    return total, draws
