"""What several checks ask about a run's judged and unjudged results."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache, wraps
from typing import Concatenate, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from numpy.typing import NDArray

from harness.assess.checks.inference.family import is_reference
from harness.core.key import Key
from harness.core.run import Run
from harness.core.subtopics import with_grades
from harness.formats.query_groups import query_run_lengths
from harness.scoring.array_measures import by_formula
from harness.scoring.measures.base import Measure
from harness.scoring.scored_run import ScoredRun
from harness.scoring.scorer import refuse_high_grades, score
from harness.scoring.scores import Score

JUDGED = pl.col("grade") >= 0
# A stray zero or two do not make a list of relevant documents a record of what was looked at.
NON_RELEVANT_SHARE = 0.1
# Nor does Cranfield's one for each query. A published pool is mostly non-relevant.
PUBLISHED_SHARE = 0.2
FEWEST_QUERIES = 30
"""On fewer, a perfect score is no surprise."""

P = ParamSpec("P")
T = TypeVar("T")


def once_per_run(
    work: Callable[Concatenate[ScoredRun, P], T],
) -> Callable[Concatenate[ScoredRun, P], T]:
    """Remember work that several checks need, without keeping the run in memory."""
    done: WeakKeyDictionary[ScoredRun, dict[object, T]] = WeakKeyDictionary()

    @wraps(work)
    def remembered(scored: ScoredRun, /, *args: P.args, **kwargs: P.kwargs) -> T:
        known, asked = done.setdefault(scored, {}), (args, *kwargs.items())
        if asked not in known:
            known[asked] = work(scored, *args, **kwargs)
        return known[asked]

    return remembered


def is_published(key: Key) -> bool:
    return key.lineage.origin == "independent" and key.lineage.recorded


def depth_of(run: Run) -> int:
    return max(map(len, run.rows.values()), default=0)


def best_grade(key: Key) -> int:
    return int(key.table["grade"].to_numpy().max(initial=0))


@lru_cache(maxsize=4)
def lists_non_relevant(key: Key) -> bool:
    """Whether a document's absence from the key means that nobody looked at it."""
    if key.lineage.origin == "pool" and key.lineage.assessors and not key.lineage.extends:
        return True
    table = key.before_settling
    zeros, judged = table.select(zeros=(pl.col("grade") == 0).sum(), all=JUDGED.sum()).row(0)
    share = PUBLISHED_SHARE if is_published(key) else NON_RELEVANT_SHARE
    return bool(zeros > 0 and zeros >= share * judged)


def is_only_a_pool(key: Key) -> bool:
    """Whether the lineage says that the key holds systems' results, and nothing found otherwise."""
    return key.lineage.origin == "pool" and key.lineage.extends in (None, "unknown")


def shows_unjudged(key: Key) -> bool:
    """Whether a result that the key lacks is known to be unjudged, and so may be relevant."""
    if key.sample is not None or key.passages or is_reference(key):
        return False
    return key.implied is not None or is_only_a_pool(key) or lists_non_relevant(key)


def reads_relevance(measure: Measure) -> bool:
    """False for a measure such as Judged@k, to which every grade is alike."""
    return measure.lowest_grade(1) > 0


def corpus_ids(scored: ScoredRun) -> frozenset[str]:
    """Empty where there is no corpus to scan."""
    dataset = scored.dataset
    return dataset.ids if dataset and dataset.documents_at_hand() else frozenset()


def corpus_size(scored: ScoredRun) -> int:
    """Without a corpus, the number of ids that the key and the run name."""
    seen = pl.concat(table["doc"].head(100_000) for table in (scored.key.table, scored.run.table))
    return len(corpus_ids(scored)) or seen.n_unique()


@once_per_run
def without_a_miss(scored: ScoredRun) -> list[Measure]:
    """The measures of recall by which the run finds all that is relevant, over many queries."""
    counts = scored.scores.counts
    if counts.scored - counts.without_relevant < FEWEST_QUERIES:
        return []
    ranks, found = (scored.hits[column].to_numpy() for column in ("rank", "grade"))
    grades = scored.key.table["grade"].to_numpy()

    def finds_all(measure: Measure) -> bool:
        if measure.reads_passages:
            return False
        level = measure.lowest_grade(scored.relevance_level)
        within = ranks <= (measure.depth or np.inf)
        return bool(0 < (found[within] >= level).sum() == (grades >= level).sum())

    return [m for m in scored.measures if m.needs == "relevant" and finds_all(m)]


def changed_figures(scored: ScoredRun, other: Mapping[str, Score]) -> dict[str, str]:
    """A clause for each of the other scores that would be printed differently."""
    ours = scored.scores.by_measure
    printed = {name: f"{score.value:.4f}" for name, score in other.items()}
    return {
        name: f"{name} is {value}"
        for name, value in printed.items()
        if value != f"{ours[name].value:.4f}"
    }


def figures_on(scored: ScoredRun, queries: Collection[str]) -> list[str]:
    """A clause for each figure that follows from its queries, on only these."""
    clauses = []
    for measure in filter(reads_relevance, scored.measures):
        if values := scored.scores.by_measure[measure.name].per_query:
            some = {query: values[query] for query in queries if query in values}
            clauses.append(f"{measure.name} is {scored.mean(measure, some):.4f}")
    return clauses


@once_per_run
def top_slots(scored: ScoredRun, depth: int) -> pl.DataFrame:
    """The top results for the key's queries: query, doc, rank, and grade or null if unjudged."""
    ranks, grades = (scored.hits[column].to_numpy() for column in ("rank", "grade"))
    judged = scored.hits[np.flatnonzero((ranks <= depth) & (grades >= 0))]
    if judged.height == depth * len(scored.key.queries):
        return judged
    asked = set(scored.key.queries)
    tops = [rows[:depth] for query, rows in scored.run.rows.items() if query in asked]
    rows = np.concatenate([np.arange(0), *(np.arange(top.start, top.stop) for top in tops)])
    grade = pl.repeat(None, len(rows), dtype=pl.Int32, eager=True).alias("grade")
    grade.scatter(rows.searchsorted(rows_of(scored.run, judged)), judged["grade"])
    return scored.run.table["query", "doc", "rank"][rows].hstack([grade])


def rows_of(run: Run, hits: pl.DataFrame) -> NDArray[np.int64]:
    """Where these hits are in the run's table."""
    queries, lengths = query_run_lengths(hits["query"])
    starts = np.array([run.rows[query].start for query in queries], np.int64)
    return np.asarray(starts.repeat(lengths) + hits["rank"].to_numpy() - 1)


def if_unjudged_were_relevant(
    scored: ScoredRun, slots: pl.DataFrame, measures: Sequence[Measure]
) -> Mapping[str, Score]:
    """The scores when every unjudged one of these slots gets the key's best grade."""
    levels = (measure.lowest_grade(scored.relevance_level) for measure in measures)
    best = max(best_grade(scored.key), *levels)
    added = slots.filter(pl.col("grade").is_null()).with_columns(grade=pl.lit(best, pl.Int32))
    table = pl.concat([scored.key.table.filter(JUDGED), added.drop("rank")])
    key = with_grades(scored.key, table)
    hits = pl.concat([scored.hits.filter(JUDGED), added]).sort("query", "rank")
    return rescored(scored, measures, key=key, hits=hits)


def rescored(
    scored: ScoredRun,
    measures: Sequence[Measure],
    run: Run | None = None,
    key: Key | None = None,
    hits: pl.DataFrame | None = None,
) -> Mapping[str, Score]:
    """The scores with another run, key or set of judged results in the place of its own."""
    key, level, sums = key or scored.key, scored.relevance_level, scored.corrected
    scores = {}
    if hits is not None and scored.scope is None:
        refuse_high_grades(key, measures)
        scores = by_formula(measures, key, hits, level, scored.weights)
    if rest := [measure for measure in measures if measure.name not in scores]:
        settings = level, scored.scope, hits, scored.weights
        scores |= score(run or scored.run, key, rest, *settings).by_measure
    return {
        name: sums[name].applied_to(scores[name], scored.weights) if name in sums else scores[name]
        for name in (measure.name for measure in measures)
    }
