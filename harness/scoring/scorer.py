"""From a run and a key to each measure's value, query by query."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from math import fsum

import polars as pl

from harness.core.errors import HarnessError
from harness.core.key import Key
from harness.core.run import Run
from harness.core.words import listed
from harness.scoring import trec
from harness.scoring.formulas import FORMULAS
from harness.scoring.graded_rankings import GradedRanking, Grading, Tally, graded_rankings, tallies
from harness.scoring.matching import matched
from harness.scoring.measures import Measure
from harness.scoring.scores import QueryCounts, Score, Scores


def judged_hits(run: Run, key: Key) -> pl.DataFrame:
    """The run's documents that the key lists, in the run's order: query, doc, rank and grade."""
    return matched(run.table["query", "doc", "rank"], key)


def query_counts(run: Run, key: Key, relevance_level: int = 1) -> QueryCounts:
    """How the two sets of queries meet. It is an error if they do not."""
    shared = len(set(run.queries).intersection(key.queries))
    if not shared:
        ran, judged = (listed(map(repr, ids), 3) or "none" for ids in (run.queries, key.queries))
        raise HarnessError(
            f"the run and the key have no query in common: the run has {ran}; the key has {judged}"
        )
    scored = len(key.queries)
    answerable = len(tallies(key, Grading(relevance_level)))
    return QueryCounts(scored, scored - shared, len(run.queries) - shared, scored - answerable)


def score(
    run: Run,
    key: Key,
    measures: Sequence[Measure],
    relevance_level: int = 1,
    scope: Collection[str] | None = None,
    hits: pl.DataFrame | None = None,
) -> Scores:
    """Score every query of the key, in the order of the run's ranks.

    `scope` names the documents whose slots count. `hits` saves a second `judged_hits`.
    """
    counts = query_counts(run, key, relevance_level)
    rows = run.table if scope is None else _within(run, scope, measures)
    hits = judged_hits(run, key) if hits is None else hits
    if all(m.lowest_grade(relevance_level) and not m.traits.sees_nonrelevant for m in measures):
        hits = hits.filter(pl.col("grade") > 0)  # Memo, and not again for each group below.
    if scope is None:
        hits = hits.with_columns(slot="rank")
    else:
        hits = hits.join(rows, on=["query", "rank"], maintain_order="left")
    scores: dict[Measure, Score] = {}
    for (cutoff, grading), alike in _groups(measures, relevance_level, hits).items():
        in_key = tallies(key, grading)
        if grading.graded:
            _refuse_huge_grades(in_key)
        counted = any(measure.traits.counts_returned for measure in alike)
        lengths = _lengths(rows, cutoff) if counted else None
        found = graded_rankings(grading.apply(_cut(hits, cutoff)), alike, in_key, lengths)
        scores.update(_scores(alike, found, in_key, key.queries))
    return Scores(counts, {measure.name: scores[measure] for measure in measures})


def _within(run: Run, scope: Collection[str], measures: Sequence[Measure]) -> pl.DataFrame:
    """The slots in scope, each with its rank and its place once the gaps are closed."""
    cutoffs = [measure.cutoff or 0 for measure in measures]
    docs = pl.Series(list(scope), dtype=pl.String).implode()
    rows = _cut(run.table, max(cutoffs) if cutoffs and all(cutoffs) else None)
    place = pl.int_range(1, pl.len() + 1, dtype=pl.UInt32).over("query")
    return rows.filter(pl.col("doc").is_in(docs)).select("query", "rank", slot=place).collect()


def _cut(rows: pl.DataFrame, cutoff: int | None) -> pl.LazyFrame:
    return rows.lazy().filter(pl.col("rank") <= cutoff) if cutoff else rows.lazy()


def _lengths(rows: pl.DataFrame, cutoff: int | None) -> dict[str, int]:
    return dict(_cut(rows, cutoff).group_by("query").len().collect().iter_rows())


def _groups(
    measures: Iterable[Measure], relevance_level: int, hits: pl.DataFrame
) -> dict[tuple[int | None, Grading], list[Measure]]:
    """Measures that see the same outlines. A cutoff below every hit cuts nothing."""
    deepest = hits.select(pl.col("rank").max()).item() or 0
    groups = defaultdict(list)
    for measure in measures:
        cuts = measure.traits.counts_returned or (measure.cutoff or 0) < deepest
        cutoff = measure.cutoff if cuts else None
        groups[cutoff, Grading.of(measure, relevance_level)].append(measure)
    return groups


def _refuse_huge_grades(in_key: Mapping[str, Tally]) -> None:
    highest = max((tally[0][0] for tally in in_key.values()), default=0)
    if highest > trec.MAX_GRADE:
        raise HarnessError(f"the key has grade {highest:,}; nDCG takes up to {trec.MAX_GRADE:,}")


def _scores(
    measures: Sequence[Measure],
    found: Mapping[str, GradedRanking],
    in_key: Mapping[str, Tally],
    queries: Sequence[str],
) -> Iterator[tuple[Measure, Score]]:
    numbers: dict[GradedRanking, int] = {}
    number_of = {query: numbers.setdefault(o, len(numbers)) for query, o in found.items()}
    by_trec = trec.evaluate(list(numbers), [m for m in measures if m.traits.trec_name])
    for measure in measures:
        if measure.family == "MicroR":
            relevant = sum(size for tally in in_key.values() for _, size in tally)
            yield measure, Score(sum(len(o.slots) for o in found.values()) / (relevant or 1))
            continue
        formula = FORMULAS.get(measure.family)
        values = [formula(measure, o) for o in numbers] if formula else by_trec[measure]
        per_query = dict.fromkeys(queries, 0.0)
        per_query.update((query, values[number]) for query, number in number_of.items())
        # fsum is exact, so the mean does not depend on the order of the queries.
        yield measure, Score(fsum(per_query.values()) / len(queries), per_query)
