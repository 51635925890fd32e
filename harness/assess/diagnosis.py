"""Why one system falls short: what each query costs its figure, and what a better order gives."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import fsum
from typing import get_args

import polars as pl

from harness.assess import misses
from harness.assess.checks.judged import corpus_ids, depth_of, lists_non_relevant, top_slots
from harness.assess.listings import DEPTH
from harness.assess.misses import Cause, Misses
from harness.assess.result import Result
from harness.core.frozen import frozen
from harness.core.run import Run
from harness.scoring.measures import Measure
from harness.scoring.scored_run import ScoredRun
from harness.scoring.scorer import score
from harness.scoring.scores import Score

RERANKED = 100


@frozen
class Shortfall:
    """A query that scores less than its key allows."""

    query: str
    cost: float
    """How far the figure would rise if this query were answered perfectly."""
    unjudged: bool
    """Whether half or more of its top results are unjudged, so that it may be no failure."""


@frozen
class Headroom:
    depth: int
    reranked: float
    """The figure with the run's top `depth` in their best order."""
    retrieved: float
    """The figure with all that any stage retrieved in its best order."""


@frozen
class Diagnosis:
    result: Result
    measure: Measure
    cutoff: int
    """The rank below which a document is missed."""
    shortfalls: Sequence[Shortfall]
    """The costliest first."""
    misses: Misses
    why_not: str
    """Why misses are not shown, as the end of a sentence; or empty."""
    headroom: Headroom | None
    corpus_at_hand: bool

    @property
    def causes(self) -> dict[Cause, int]:
        counts = Counter(miss.cause for each in self.misses.values() for miss in each)
        return {cause: counts[cause] for cause in get_args(Cause)}

    @property
    def unavoidable(self) -> int:
        """How many relevant documents no ranking has room for above the cutoff."""
        if self.why_not or self.measure.reads_passages or not self.result.scored:
            return 0
        sizes = misses.relevant_to(self.measure, self.result.scored)["query"].unique_counts()
        return sum(max(0, size - self.cutoff) for size in sizes)


def diagnose(result: Result, results: Sequence[Result]) -> Diagnosis | None:
    """On the row's first measure that is shown as a mean over queries. None if it has none.

    `results` are the rows beside it, whose withheld figures its misses must not give away.
    """
    scored = result.scored
    usable = (m for m in (scored.measures if scored else ()) if _rates_queries(result, m))
    if scored is None or (measure := next(usable, None)) is None:
        return None
    cutoff = measure.cutoff or DEPTH
    recall = misses.recall_like(measure, cutoff, scored)
    found: Misses = {}
    best, headroom = None, None
    if not (why_not := misses.why_no_misses(result, results, recall)):
        found, _ = misses.find_misses(result, recall, scored.key.queries)
        (found,) = misses.with_words_checked([result], [found])
        if not (measure.reads_passages or measure.counts_returned or scored.key.check):
            best, headroom = _best_cases(scored, measure, found)
    shortfalls = _shortfalls(scored, measure, result.figures[measure.name].per_query or {}, best)
    at_hand = bool(corpus_ids(scored))
    return Diagnosis(result, measure, cutoff, shortfalls, found, why_not, headroom, at_hand)


def earlier_stages(result: Result) -> list[Result]:
    """The rows that it is built on, at any remove, the first stage first."""
    return [row for stage in result.inputs for row in (*earlier_stages(stage), stage)]


def _rates_queries(result: Result, measure: Measure) -> bool:
    figure = result.figures.get(measure.name)
    of_relevance = measure.is_mean and measure.rates_quality and measure.lowest_grade(1) > 0
    return bool(figure and figure.per_query and of_relevance)


def _best_cases(
    scored: ScoredRun, measure: Measure, found: Misses
) -> tuple[Mapping[str, float] | None, Headroom]:
    """Each query's best possible value, and the figures that a better order alone would give."""
    relevant = misses.relevant_to(measure, scored).sort("grade", descending=True)["query", "doc"]
    depth = min(max(RERANKED, measure.cutoff or 0), depth_of(scored.run))
    rest = (scored.run.top(measure.depth) if measure.depth else scored.run).table["query", "doc"]

    def with_first(front: pl.DataFrame) -> Score:
        hits = pl.concat([front, rest]).unique(keep="first", maintain_order=True)
        run = Run.in_order(hits.with_columns(score=0.0))
        settings = scored.relevance_level, scored.scope, None, scored.weights
        return score(run, scored.key, [measure], *settings).by_measure[measure.name]

    unseen = [(q, miss.doc) for q in found for miss in found[q] if not (miss.rank or miss.stage)]
    lacking = pl.DataFrame(unseen, relevant.schema, orient="row")
    top = relevant.join(
        scored.run.top(depth).table, ["query", "doc"], "semi", maintain_order="left"
    )
    seen = relevant.join(lacking, ["query", "doc"], "anti", maintain_order="left")
    headroom = Headroom(depth, with_first(top).value, with_first(seen).value)
    return with_first(relevant).per_query, headroom


def _shortfalls(
    scored: ScoredRun,
    measure: Measure,
    values: Mapping[str, float],
    best: Mapping[str, float] | None,
) -> list[Shortfall]:
    """Where `best` may not be known, a query is held to 1, or to the best query if that is more."""
    if best is None:
        answerable = set(misses.relevant_to(measure, scored)["query"])
        best = dict.fromkeys(answerable, max(1.0, *values.values()))
    weights = scored.weights or dict.fromkeys(values, 1.0)
    whole, unjudged = fsum(weights.values()), _mostly_unjudged(scored, measure)
    costs = {q: (best.get(q, 0) - value) * weights[q] / whole for q, value in values.items()}
    found = [Shortfall(q, cost, q in unjudged) for q, cost in costs.items() if cost > 1e-12]
    return sorted(found, key=lambda each: (-round(each.cost, 12), len(each.query), each.query))


def _mostly_unjudged(scored: ScoredRun, measure: Measure) -> set[str]:
    """No query on a key that lists only relevant documents, where all else is unjudged."""
    if measure.reads_passages or measure.judged_only or not lists_non_relevant(scored.key):
        return set()
    slots = top_slots(scored, min(measure.cutoff or DEPTH, DEPTH))
    if scored.scope is not None:
        slots = slots.filter(pl.col("doc").is_in(list(scored.scope)))
    shares = slots.group_by("query").agg(share=pl.col("grade").is_null().mean())
    return set(shares.filter(pl.col("share") >= 0.5)["query"])
