"""From a run and a key to each measure's value, query by query."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from harness.core.errors import HarnessError
from harness.core.key import Key
from harness.core.run import Run
from harness.core.words import listed
from harness.scoring.graded_rankings import Grading, tallies
from harness.scoring.judged_run import JudgedRun
from harness.scoring.matching import judged_hits
from harness.scoring.measures.base import Measure, Weights
from harness.scoring.scores import QueryCounts, Scores


def query_counts(run: Run, key: Key, relevance_level: int = 1) -> QueryCounts:
    """How the two sets of queries meet. It is an error if they do not."""
    shared = len(run.rows.keys() & key.queries)
    if not shared:
        each = sorted(run.all_queries), key.queries
        ran, judged = (listed(map(repr, ids), 3) or "none" for ids in each)
        raise HarnessError(
            f"the run and the key have no query in common: the run has {ran}; the key has {judged}"
        )
    scored = len(key.queries)
    answerable = len(tallies(key, Grading(relevance_level)))
    return QueryCounts(scored, scored - shared, len(run.all_queries) - shared, scored - answerable)


def score(
    run: Run,
    key: Key,
    measures: Sequence[Measure],
    relevance_level: int = 1,
    scope: Collection[str] | None = None,
    hits: pl.DataFrame | None = None,
    weights: Weights = None,
) -> Scores:
    """Score every query of the key, in the order of the run's ranks.

    `scope` names the documents whose slots count. `hits` saves a second `judged_hits`. `weights`
    has a weight for every query of the key.
    """
    counts = query_counts(run, key, relevance_level)
    refuse_high_grades(key, measures)
    hits = judged_hits(run, key) if hits is None else hits
    whole = [measure for measure in measures if not measure.judged_only]
    judged = JudgedRun(run, key, hits, whole, relevance_level, scope)
    scores = {measure: measure.score(judged, weights) for measure in whole}
    if plain := {m: replace(m, judged_only=False) for m in measures if m.judged_only}:
        judged = _condensed(replace(judged, measures=list(plain.values())))
        scores |= {measure: plain[measure].score(judged, weights) for measure in plain}
    return Scores(counts, {measure.name: scores[measure] for measure in measures})


def _condensed(judged: JudgedRun) -> JudgedRun:
    """The run with unjudged documents taken out and the ranks closed up, as by `trec_eval -J`."""
    hits = judged.hits.filter(pl.col("grade") >= 0)
    hits = hits.with_columns(pl.col("rank").rank("ordinal").over("query"))
    run = Run(hits.select("query", "doc", score=pl.lit(0.0), rank="rank"))
    return replace(judged, run=run, hits=hits)


def refuse_high_grades(key: Key, measures: Sequence[Measure]) -> None:
    for measure in measures:
        if limit := measure.highest_grade:
            highest = int(key.table["grade"].to_numpy().max(initial=0))
            if highest > limit:
                way = f"; set max_rel={highest}" if "max_rel" in measure.parameters else ""
                raise HarnessError(
                    f"the key has grade {highest:,}; {measure.name} takes up to {limit:,}{way}"
                )
