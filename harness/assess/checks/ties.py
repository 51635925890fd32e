"""How far the order of tied scores can move each figure.

Only the ties around judged documents are looked at, and only the queries that they change are
scored again.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from harness.assess.checks.judged import once_per_run, reads_relevance, rescored, rows_of
from harness.core.figure import TieRange
from harness.core.run import Run
from harness.formats.query_groups import float32, query_run_lengths
from harness.scoring.measures.base import Measure
from harness.scoring.scored_run import ScoredRun
from harness.scoring.scores import Score

Numbers = NDArray[np.int64]

_SPARSE = 500


@once_per_run
def tie_ranges(scored: ScoredRun) -> dict[str, TieRange]:
    """The range of each measure whose figure another order of the ties would change."""
    measures = [m for m in scored.measures if reads_relevance(m) and not m.reads_passages]
    if not measures or scored.key.sample is not None:
        return {}
    hits = scored.hits
    if scored.scope is None and not any(m.sees_nonrelevant for m in measures):
        # The others are as good as unjudged.
        hits = hits[np.flatnonzero(hits["grade"].to_numpy() > 0)]
    if hits.is_empty():
        return {}
    first, last, top = _ties(scored.run, hits)
    deepest = max(measure.depth or np.inf for measure in measures)
    if not ((first < last) & (first - top < deepest)).any():
        return {}
    worst, best = (
        _scores(scored, measures, hits, top, _rows(hits, first, last, best) - top + 1)
        for best in (False, True)
    )
    spans = {name: _range(worst[name], best[name]) for name in worst}
    return {name: span for name, span in spans.items() if span.low < span.high}


def _ties(run: Run, hits: pl.DataFrame) -> tuple[Numbers, Numbers, Numbers]:
    """For each hit, the run's first and last row that has its score, and its query's top row."""
    rows = rows_of(run, hits)
    top = rows - hits["rank"].to_numpy() + 1
    ends = np.array([query.stop - 1 for query in run.rows.values()])
    end = ends[ends.searchsorted(rows)]
    scores = run.table["score"]
    # For a few hits in a large run, a copy of every score would cost more than looking them up.
    few = len(rows) * _SPARSE < len(scores)
    score_at = (lambda rows: float32(scores[rows])) if few else float32(scores).take
    return _furthest_tie(score_at, rows, top), _furthest_tie(score_at, rows, end), top


def _furthest_tie(
    score_at: Callable[[Numbers], NDArray[np.float32]], rows: Numbers, limits: Numbers
) -> Numbers:
    """From each row towards its limit, the last row with the same score: a binary search."""
    own, direction = score_at(rows), np.sign(limits - rows)
    near, far = np.zeros_like(rows), np.abs(limits - rows)
    far[score_at(rows + direction) != own] = 0
    while (unsettled := np.flatnonzero(near < far)).size:
        middle = (near[unsettled] + far[unsettled] + 1) // 2
        same = score_at(rows[unsettled] + direction[unsettled] * middle) == own[unsettled]
        near[unsettled[same]], far[unsettled[~same]] = middle[same], middle[~same] - 1
    return np.asarray(rows + direction * near)


def _rows(hits: pl.DataFrame, first: Numbers, last: Numbers, best: bool) -> Numbers:
    """Each hit's row with its tie in the best order, or the worst. Unjudged results go between."""
    grades = hits["grade"].to_numpy()
    place = np.lexsort((-grades if best else grades, first)).argsort()
    ties = np.sort(first)
    from_top = first + place - ties.searchsorted(first)
    from_end = last + 1 + place - ties.searchsorted(first, "right")
    return np.where((grades > 0) == best, from_top, from_end)


def _scores(
    scored: ScoredRun, measures: Sequence[Measure], hits: pl.DataFrame, top: Numbers, ranks: Numbers
) -> Mapping[str, Score]:
    """The scores with the hits at these ranks."""
    stored = {measure.name: scored.scores.by_measure[measure.name] for measure in measures}
    own = hits["rank"].to_numpy()
    moved = np.isin(top, top[ranks != own], kind="table")
    highest = np.minimum(ranks, own)[ranks != own].min(initial=np.iinfo(np.int64).max)
    measures = [measure for measure in measures if highest <= (measure.depth or highest)]
    if not (measures and moved.any()):
        return stored
    if not all(measure.is_mean for measure in measures):
        moved[:] = True
    order = np.lexsort((ranks, top))
    order = order[moved[order]]
    placed = hits["query", "doc", "grade"][order].hstack(
        [pl.Series("rank", ranks[order].astype(np.uint32))]
    )
    run = scored.run if scored.scope is None else _with_ranks(scored.run, placed)
    fresh = rescored(scored, measures, run=run, hits=placed)
    if moved.all():
        return {**stored, **fresh}
    changed = set(query_run_lengths(placed["query"])[0])
    return stored | {
        m.name: _patched(m, stored[m.name], fresh[m.name], changed, scored) for m in measures
    }


def _with_ranks(run: Run, hits: pl.DataFrame) -> Run:
    """The run with these hits at their ranks, and its other documents in order around them."""
    pair, slot = ["query", "doc"], ["query", "rank"]
    others = run.table.join(hits, on=pair, how="anti", maintain_order="left")
    free = run.table.join(hits, on=slot, how="anti", maintain_order="left")["rank"]
    placed = [others.select(*pair, rank=free), hits.select(*pair, "rank")]
    return Run.in_order(pl.concat(placed).sort(slot).with_columns(score=pl.lit(0.0)))


def _patched(
    measure: Measure, whole: Score, part: Score, changed: set[str], scored: ScoredRun
) -> Score:
    assert whole.per_query is not None and part.per_query is not None
    values = {**whole.per_query, **{query: part.per_query[query] for query in changed}}
    return Score(scored.mean(measure, values), values)


def _range(worst: Score, best: Score) -> TieRange:
    lows, highs = worst.per_query or {}, best.per_query or {}
    movable = {query: (low, highs[query]) for query, low in lows.items() if low != highs[query]}
    return TieRange(worst.value, best.value, movable)
