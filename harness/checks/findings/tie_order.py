"""Tied scores in a run file let a figure vary at the printed precision.

Like trec_eval, harness compares scores as 32-bit floats and puts tied documents in descending order
of id. Another tool, or other ids, would give another figure. The message gives the range from the
worst order of the ties to the best.

Write scores that fall strictly in the order that the system returns, with enough digits to differ.
Runs that harness writes itself hold no ties.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import fsum

import polars as pl

from harness.checks.judged import reads_relevance
from harness.checks.ranges import ranges
from harness.checks.remedies import command
from harness.checks.ties import reordered, tied_hits, with_ranks
from harness.core.figure import Finding, Status
from harness.core.words import count, listed
from harness.scoring.measures import Measure
from harness.scoring.scored_run import ScoredRun
from harness.scoring.scorer import score
from harness.scoring.scores import Score

CODE = "tie-order"
QUOTES_VALUES = True


def check(scored: ScoredRun) -> Iterator[Finding]:
    measures = list(filter(reads_relevance, scored.measures))
    if not measures or scored.key.sample is not None:
        return
    hits = scored.hits
    if scored.scope is None and not any(m.sees_nonrelevant for m in measures):
        hits = hits.filter(pl.col("grade") > 0)  # The others are as good as unjudged.
    hits = tied_hits(scored.run, hits)
    matters = (pl.col("grade") > 0) & (pl.col("first") < pl.col("last"))
    if all(cutoffs := [measure.depth or 0 for measure in measures]):
        matters &= pl.col("first") <= max(cutoffs)
    queries = hits.filter(matters)["query"].unique().to_list()
    if not queries:
        return
    worst, best = (_scored(scored, hits, measures, queries, best) for best in (False, True))
    if spans := ranges(worst, best):
        message = (
            f"a relevant document ties with another in {count(len(queries), 'query')}, "
            f"so {listed(spans.values())}."
        )
        remedy = f"Write scores that do not tie: {command('explain', CODE)}"
        effects: dict[str, Status] = dict.fromkeys(spans, "qualified")
        yield Finding(CODE, scored.system, message, remedy, effects)


def _scored(
    scored: ScoredRun, hits: pl.DataFrame, measures: Sequence[Measure], tied: list[str], best: bool
) -> Mapping[str, Score]:
    """The scores with ties in their best or worst order. Only queries that change are scored."""
    stored = scored.scores.by_measure
    if all(measure.is_mean for measure in measures):
        hits = hits.filter(pl.col("query").is_in(tied))
        placed = reordered(hits, best)
        moved = placed.join(hits, on=["query", "doc", "rank"], how="anti")["query"].unique()
        changed, placed = moved.to_list(), placed.filter(pl.col("query").is_in(moved.implode()))
    else:
        changed, placed = scored.key.queries, reordered(hits, best)
    run = scored.run if scored.scope is None else with_ranks(scored.run, placed)
    fresh = score(run, scored.key, measures, scored.relevance_level, scored.scope, placed)
    parts = fresh.by_measure
    return {
        m.name: _patched(stored[m.name], parts[m.name], changed) if m.is_mean else parts[m.name]
        for m in measures
    }


def _patched(whole: Score, part: Score, changed: Sequence[str]) -> Score:
    if whole.per_query is None or part.per_query is None:
        return part
    change = fsum(part.per_query[query] - whole.per_query[query] for query in changed)
    return Score(max(whole.value + change / len(whole.per_query), 0.0))
