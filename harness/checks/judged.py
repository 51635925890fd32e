"""What several checks ask about a run's judged and unjudged results."""

from collections.abc import Mapping, Sequence

import polars as pl

from harness.core.key import Key
from harness.scoring.measures import Measure
from harness.scoring.scored_run import ScoredRun
from harness.scoring.scorer import score
from harness.scoring.scores import Score

JUDGED = pl.col("grade") >= 0
# A stray zero or two do not make a list of relevant documents a record of what was looked at.
NON_RELEVANT_SHARE = 0.1


def lists_non_relevant(key: Key) -> bool:
    """Whether a document's absence from the key means that nobody looked at it."""
    if key.lineage.origin == "pool" and key.lineage.assessors and not key.lineage.extends:
        return True
    zeros, judged = key.table.select(zeros=(pl.col("grade") == 0).sum(), all=JUDGED.sum()).row(0)
    return bool(zeros > 0 and zeros >= NON_RELEVANT_SHARE * judged)


def reads_relevance(measure: Measure) -> bool:
    """False for a measure such as Judged@k, to which every grade is alike."""
    return measure.lowest_grade(1) > 0


def top_slots(scored: ScoredRun, depth: int) -> pl.DataFrame:
    """The top results for the key's queries: query, doc, rank, and grade or null if unjudged."""
    top = scored.run.table.lazy().filter(pl.col("rank") <= depth)
    top = top.filter(pl.col("query").is_in(scored.key.queries)).select("query", "doc", "rank")
    grades = scored.hits.lazy().filter(JUDGED, pl.col("rank") <= depth)
    grades = grades.select("query", "rank", "grade")
    return top.join(grades, on=["query", "rank"], how="left", maintain_order="left").collect()


def if_unjudged_were_relevant(
    scored: ScoredRun, slots: pl.DataFrame, measures: Sequence[Measure]
) -> Mapping[str, Score]:
    """The scores when every unjudged one of these slots gets the key's best grade."""
    levels = (measure.lowest_grade(scored.relevance_level) for measure in measures)
    best = max(scored.key.table.select(pl.max("grade")).item(), *levels)
    added = slots.filter(pl.col("grade").is_null()).with_columns(grade=pl.lit(best, pl.Int32))
    key = Key(pl.concat([scored.key.table.filter(JUDGED), added.drop("rank")]))
    hits = pl.concat([scored.hits.filter(JUDGED), added]).sort("query", "rank")
    level, scope = scored.relevance_level, scored.scope
    return score(scored.run, key, measures, level, scope, hits).by_measure
