"""Which runs fed a pool whose key lists only relevant documents.

Such a key hides what was never judged, but not its pool. Down to the pool's depth, all that is
relevant in a contributor's ranking is listed; below it, only what another system brought. So the
share of listed results drops from one rank to the next, where on other keys it declines smoothly.
docs/validation.md has the measured rates.
"""

from collections.abc import Iterable, Iterator
from math import erfc, sqrt

import numpy as np
import polars as pl

from harness.assess.checks.judged import JUDGED, lists_non_relevant, once_per_run
from harness.core.arrays import Flags, Floats
from harness.core.frozen import frozen
from harness.scoring.scored_run import ScoredRun

USUAL = 10
"""The depth of most pools, which therefore takes less proof."""
SIGNIFICANCE = {USUAL: 0.006} | dict.fromkeys((3, 5, 15, 20, 25, 30, 50, 100), 0.0002)
"""For each depth that is tried, shared among the runs."""
FEWEST_LISTED = 25
FEWEST_BELOW = 3
"""The ranks that a run needs below a depth to show a drop there."""
LEAST_DROP = 0.15
"""As a share of the rate. Over thousands of queries, a smaller flaw in the curve is significant."""
ECHO = 0.5
"""A drop under this share of another run's may come from the documents that the two share."""
LEAST_MISSED, MOSTLY_MISSED = 0.12, 0.65
"""Shares of the key below the depth. Between them, the run may just be running out of answers."""
SHARP = 0.5
"""The share of the whole decline that lies between two adjacent ranks, where a drop is sharp."""
MOST_MISFIT = 2.0
"""How many times worse than a smooth cubic the step may fit the rates."""


@frozen
class Drop:
    """A rank after which a run's results are suddenly less often in the key."""

    depth: int
    fall: float
    """The share of listed results at that rank, less that at the next."""
    size: float
    """The fitted step, as a share of the rate."""
    chance: float
    """The chance of so large a step on a key that was made apart from the run."""


def contributors_among(runs: Iterable[ScoredRun]) -> dict[ScoredRun, int]:
    """Those of these runs that evidently fed their key's pool, each with the pool's depth.

    It is empty for a key that lists non-relevant documents, whose holes are plain to see, and for
    one that is known or declared to be no pool. A run that is left out may have fed it even so.
    """
    drops = {scored: drops_in(scored) for scored in runs}
    shared_by = max(len(drops), 2)
    proved = [
        (scored, drop)
        for scored, own in drops.items()
        for drop in own
        if drop.chance * shared_by < SIGNIFICANCE[drop.depth]
    ]
    if not proved:
        return {}
    # A pool has one depth. Its fading out further down can pass for another.
    depth = max((d for _, d in proved), key=lambda d: d.fall * (1 + (d.depth == USUAL))).depth
    sizes = {scored: drop.size for scored, drop in proved if drop.depth == depth}
    return {scored: depth for scored, size in sizes.items() if size >= ECHO * max(sizes.values())}


@once_per_run
def drops_in(scored: ScoredRun) -> tuple[Drop, ...]:
    """The depths at which the run looks like a contributor, however weak the evidence."""
    key = scored.key
    if key.lineage.origin not in ("unknown", "pool") or key.passages or lists_non_relevant(key):
        return ()
    return tuple(_drops(scored))


def _drops(scored: ScoredRun) -> Iterator[Drop]:
    sizes = dict(scored.key.table.filter(JUDGED).group_by("query").len().iter_rows())
    queries = [query for query in scored.run.queries if query in sizes]
    hits = scored.hits.filter(JUDGED, scored.hits["rank"] <= 2 * max(SIGNIFICANCE))
    if hits.height < FEWEST_LISTED:
        return
    listed = np.zeros((len(queries), 2 * max(SIGNIFICANCE)), bool)
    row = hits["query"].replace_strict(queries, range(len(queries)), return_dtype=pl.Int64)
    listed[row.to_numpy(), hits["rank"].to_numpy() - 1] = True
    lengths = np.array([len(scored.run.rows[query]) for query in queries])
    in_key = np.array([sizes[query] for query in queries])
    for depth in SIGNIFICANCE:
        # Where a ranking ends is no drop, so only the queries that reach this rank are read.
        last = min(max(2 * depth, depth + 5), int(np.quantile(lengths, 0.25)))
        long = lengths >= last
        within = listed[long, :depth].sum()
        if last >= depth + FEWEST_BELOW and within >= FEWEST_LISTED:
            top, missed = listed[long, :last], 1 - within / in_key[long].sum()
            if _is_a_step(top.mean(axis=0), depth, missed) and (drop := _tested(top, depth)):
                yield drop


def _is_a_step(rates: Floats, depth: int, missed: float) -> bool:
    """Whether the rates look unlike those of a good system that runs out of relevant documents."""
    decline = rates[depth // 2 : depth].mean() - rates[depth:].mean()
    sharp = rates[depth - 1] - rates[depth] > SHARP * decline
    if not (missed > LEAST_MISSED if sharp else missed > MOSTLY_MISSED and depth == USUAL):
        return False
    trend, above = _terms(len(rates), depth)
    step, cubic = np.column_stack([trend, above]), np.vander(trend[:, 1], 4)
    misfit = [np.sum((rates - x @ np.linalg.lstsq(x, rates)[0]) ** 2) for x in (step, cubic)]
    return bool(misfit[0] < MOST_MISFIT * misfit[1])


def _tested(listed: Flags, depth: int) -> Drop | None:
    """The score test for a step in a power law of the rank, with the variance among queries."""
    rates = listed.mean(axis=0)
    trend, above = _terms(len(rates), depth)
    law = np.array([np.log(rates.mean()), 0.0])
    for _ in range(8):  # Newton's method for a Poisson regression.
        fitted = np.exp(trend @ law)
        weighted = trend.T * fitted
        law += np.linalg.lstsq(weighted @ trend, trend.T @ (rates - fitted))[0]
    contrast = above - trend @ np.linalg.lstsq(weighted @ trend, weighted @ above)[0]
    scores = listed @ contrast
    size = scores.mean() / (contrast**2 @ fitted)
    if size <= LEAST_DROP:
        return None
    chance = erfc(scores.sum() / sqrt(2 * scores @ scores)) / 2
    return Drop(depth, float(rates[depth - 1] - rates[depth]), float(size), chance)


def _terms(ranks: int, depth: int) -> tuple[Floats, Floats]:
    """The regression's smooth terms, and its step. The offset allows for a level start."""
    rank = np.arange(1.0, ranks + 1)
    return np.column_stack([np.ones(ranks), np.log(rank + 4)]), (rank <= depth).astype(float)
