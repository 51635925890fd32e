"""What each system returned for a query, and what it missed, as far as that may be shown."""

from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import polars as pl

from harness.assess import misses
from harness.assess.checks.judged import top_slots
from harness.assess.misses import Miss
from harness.assess.result import Result
from harness.core.frozen import frozen
from harness.core.passages import PASSAGE_ID
from harness.formats.query_groups import query_run_lengths
from harness.scoring.coverage import LENGTH
from harness.scoring.measures import Measure
from harness.scoring.measures.sets import Recall
from harness.scoring.scored_run import ScoredRun

DEPTH = 10
NOT_LISTED = "Results are not listed where they would give away a withheld figure."


class ListedDocument(NamedTuple):
    doc: str
    """The id of a document, or of a passage."""
    rank: int
    grade: int | None
    """None for an unjudged document. A passage has the best grade of those that it touches."""
    read_before: int | None
    """For a passage: the characters that are read before its first relevant one, or its start."""
    outside_scope: bool
    """Its slot counts for no measure, whatever its grade."""


@frozen
class Listing:
    returned: Sequence[ListedDocument]
    missed: Sequence[Miss] | None
    """No more than the depth that is listed. None where recall cannot be known."""
    why_not: str = ""
    """Why `missed` is None, as the end of a sentence."""
    all_missed: int = 0


def which_run(result: Result) -> str:
    """For a random system, the sentence that says whose results are listed; otherwise empty."""
    if not (result.scored and result.scored.repeats):
        return ""
    runs = len(result.scored.each_run)
    return f"{result.system}'s results and misses are those of the first of its {runs} runs."


def listings(
    results: Sequence[Result],
    queries: Collection[str],
    measure: Measure | None = None,
    depth: int = DEPTH,
) -> list[Mapping[str, Listing] | None]:
    """Each result's listings by query; None where grades would give away a withheld figure.

    They are as the measure sees them: at its relevance level, and of passages if it reads those.
    """
    measure = measure or Recall(depth)
    tops, reasons, found, sizes = {}, {}, {}, {}
    for row, result in enumerate(results):
        if result.scored and all(m.needs == "relevant" for m in misses.withheld(result)):
            scored = result.scored
            own = measure if scored.key.passages or not measure.reads_passages else Recall(depth)
            recall = misses.recall_like(own, depth, scored)
            tops[row] = _returned(scored, queries, depth, own.reads_passages)
            reasons[row] = misses.why_no_misses(result, results, recall)
            if not reasons[row]:
                found[row], sizes[row] = misses.find_misses(result, recall, queries, depth)
    found = dict(zip(found, misses.with_words_checked(results, [*found.values()]), strict=True))

    def listing(row: int, query: str) -> Listing:
        if query not in tops[row]:
            return Listing((), None, "this query is not in the system's key")
        if reasons[row]:
            return Listing(tops[row][query], None, reasons[row])
        return Listing(tops[row][query], found[row].get(query, ()), "", sizes[row].get(query, 0))

    return [
        {query: listing(row, query) for query in queries} if row in tops else None
        for row in range(len(results))
    ]


def _returned(
    scored: ScoredRun, queries: Collection[str], depth: int, passages: bool
) -> dict[str, list[ListedDocument]]:
    """The top results, for those of the queries that the key has."""
    chosen = set(queries).intersection(scored.key.queries)
    shown = pl.col("query").is_in(list(chosen))
    if passages and scored.run.passages is not None and scored.key.passages:
        hits = scored.run.passages.filter(shown, pl.col("rank") <= depth)
        rows = _graded_passages(hits, scored.key.passages.table).sort("query", "rank")
        ids, before = rows["id"].to_list(), rows["before"].to_list()
    else:
        rows = top_slots(scored, depth)
        rows = rows if len(chosen) == len(scored.key.queries) else rows.filter(shown)
        ids, before = rows["doc"].to_list(), [None] * len(rows)
    scope = scored.scope
    outside = [False] * len(rows) if scope is None else [doc not in scope for doc in rows["doc"]]
    ranks, grades = rows["rank"].to_list(), rows["grade"].to_list()
    listed = map(ListedDocument, ids, ranks, grades, before, outside)
    sizes = zip(*query_run_lengths(rows["query"]), strict=True)
    top = {query: [*islice(listed, size)] for query, size in sizes}
    return {query: top.get(query, []) for query in chosen}


def _graded_passages(hits: pl.DataFrame, key: pl.DataFrame) -> pl.DataFrame:
    hits = hits.with_columns(id=PASSAGE_ID, before=LENGTH.cum_sum().over("query") - LENGTH)
    touched = hits.join(key.filter(pl.col("grade") > 0), ["query", "doc"]).filter(
        misses.OVERLAPPING
    )
    lead = (pl.col("start_right") - pl.col("start")).clip(0).min()
    found = touched.group_by("query", "rank").agg(pl.max("grade"), lead=lead)
    return hits.join(found, ["query", "rank"], "left").with_columns(
        pl.col("grade").fill_null(0), pl.col("before") + pl.col("lead").fill_null(0)
    )
