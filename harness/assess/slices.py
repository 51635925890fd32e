"""A row's figures on each slice of its queries."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from harness.core.figure import Figure, TieRange
from harness.core.frozen import frozen
from harness.scoring.measures import Measure
from harness.scoring.query_fields import Slice
from harness.scoring.scored_run import ScoredRun
from harness.scoring.scores import Score
from harness.stats.paired import effective_number


@frozen
class Weight:
    field: str
    effective_queries: float
    """How many queries of equal weight would give a mean that is as precise."""


def weight_of(scored: ScoredRun, queries: Collection[str]) -> Weight | None:
    if scored.weighting is None:
        return None
    # Sorted, so that the sums do not depend on the order of a set.
    weights = sorted((scored.weights or {}).get(query, 0.0) for query in queries)
    return Weight(scored.weighting.field, effective_number(weights))


def sliced(figures: Mapping[str, Figure], scored: ScoredRun, slice_: Slice) -> dict[str, Figure]:
    """Each has the whole figure's status, since fewer queries may not show the fault again.

    A slice that weighs nothing has no figures.
    """
    queries, weights = scored.slices[slice_], scored.weights
    if weights and not any(weights.get(query) for query in queries):
        return {}

    def part(whole: Figure, measure: Measure) -> Figure:
        if whole.status == "withheld":
            return whole
        if whole.per_query is not None and not scored.repeats:
            values = {q: whole.per_query[q] for q in sorted(queries) if q in whole.per_query}
            ties = whole.tie_range and _tie_range(whole.tie_range, values, measure, scored)
            if total := scored.corrected.get(measure.name):
                whole = replace(whole, interval=total.mean(values, weights).interval)
            return replace(
                whole, value=scored.mean(measure, values), per_query=values, tie_range=ties
            )
        score = scored.slice_scores[slice_].get(measure.name)
        zeros = whole.per_query and {query: 0.0 for query in queries if query in whole.per_query}
        return replace(whole, **vars(score or Score(0.0, zeros)), tie_range=None)

    return {m.name: part(figures[m.name], m) for m in scored.measures if m.name in figures}


def _tie_range(
    whole: TieRange, values: Mapping[str, float], measure: Measure, scored: ScoredRun
) -> TieRange | None:
    movable = {query: whole.per_query[query] for query in values if query in whole.per_query}
    if not movable:
        return None
    worst, best = ({**values, **{q: ends[end] for q, ends in movable.items()}} for end in (0, 1))
    return TieRange(scored.mean(measure, worst), scored.mean(measure, best), movable)
