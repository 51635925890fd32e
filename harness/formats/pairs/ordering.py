"""A file's hits, checked and put in trec_eval's order while the file is still being read.

Nearly every file is in order already, apart from its ties, so only what is out of place is sorted.
"""

from collections.abc import Iterable, Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from harness.core.arrays import Flags
from harness.core.parallel import side_by_side
from harness.core.run import HITS, Run
from harness.formats.pairs.query_ids import as_seen
from harness.formats.query_groups import (
    Batch,
    Lengths,
    float32,
    numbers,
    ranks,
    ties_by_id,
    whole_queries,
)
from harness.formats.rows import Places
from harness.formats.typed_rows import SWAPPED, cited, first_repeat

Only = frozenset[str] | None
"""The queries whose hits are kept, `as_seen`; None for all. The others can change no figure."""


class _Ordered(NamedTuple):
    rows: pl.DataFrame
    lengths: Lengths
    conflicts: int


def ordered_run(tables: Iterable[pl.DataFrame], places: Places, only: Only = None) -> Run:
    """A run from rows with a score, a rank or both. A rank alone gives the score `-rank`."""
    others: set[str] = set()
    batches = _without_others(whole_queries(tables), only, others)
    done, scattered = _order_while_adjacent(batches, places)
    if scattered is not None:
        rows = pl.concat([*(piece.rows for piece in done), scattered, *(b.rows for b in batches)])
        done.clear()
        done, _ = _order_while_adjacent(whole_queries([rows.sort("query")]), places)
    conflicts, pieces = sum(piece.conflicts for piece in done), []
    stated = pl.concat(piece.rows["query", "doc", "rank"] for piece in done) if conflicts else None
    while done:  # Piece by piece, so that the file's own columns are freed as ranks are made.
        rows, lengths, _ = done.pop(0)
        pieces.append(_with_score(rows)[list(HITS)].hstack([pl.Series("rank", ranks(lengths))]))
    table = pl.concat(pieces) if pieces else Run.of({}).table
    return Run(table, conflicts, stated, other_queries=frozenset(others))


def _without_others(batches: Iterator[Batch], only: Only, others: set[str]) -> Iterator[Batch]:
    """The rows of the queries that are kept. The ids of the rest are added to `others`."""
    for rows, queries, lengths in batches:
        kept = [only is None or as_seen(query) in only for query in queries]
        if not all(kept):
            others.update(query for query, keep in zip(queries, kept, strict=True) if not keep)
            rows = rows[np.flatnonzero(np.repeat(kept, lengths))]
            queries, lengths = list(compress(queries, kept)), lengths[kept]
        if queries:
            yield Batch(rows, queries, lengths)


def _order_while_adjacent(
    batches: Iterator[Batch], places: Places
) -> tuple[list[_Ordered], pl.DataFrame | None]:
    """The batches in order, up to one in which an earlier query comes back, and that one."""
    scattered = None

    def adjacent() -> Iterator[Batch]:
        nonlocal scattered
        seen: set[str] = set()
        for batch in batches:
            expected = len(seen) + len(batch.queries)
            seen.update(batch.queries)
            if len(seen) < expected:
                scattered = batch.rows
                return
            yield batch

    done = list(side_by_side(lambda batch: _ordered(batch.rows, batch.lengths, places), adjacent()))
    return done, scattered


def _with_score(rows: pl.DataFrame) -> pl.DataFrame:
    return (
        rows if "score" in rows.columns else rows.with_columns(score=-rows["rank"].cast(pl.Float64))
    )


def _ordered(rows: pl.DataFrame, lengths: Lengths, places: Places) -> _Ordered:
    query = numbers(lengths)
    _refuse_repeated_documents(rows, query, places)
    score = float32(_with_score(rows)["score"])
    same_query = query[1:] == query[:-1]
    if (same_query & (score[1:] > score[:-1])).any():
        order = np.lexsort((-score, query))
        rows, score = rows[order], score[order]
    tied = same_query & (score[1:] == score[:-1])
    if "score" not in rows.columns and tied.any():
        _refuse_repeated_ranks(rows, places)
    conflicts = _conflicts(rows["rank"].to_numpy(), query, tied) if "rank" in rows.columns else 0
    return _Ordered(ties_by_id(rows, tied), lengths, conflicts)


def _refuse_repeated_documents(
    rows: pl.DataFrame, query: NDArray[np.uint32], places: Places
) -> None:
    hashes = rows["doc"].hash().to_numpy() + query
    hashes.sort()
    if (hashes[1:] == hashes[:-1]).any() and (repeat := first_repeat(rows, "query", "doc")):
        first, again = repeat
        twice = f"{cited(again['doc'])} is twice in the ranking of query {cited(again['query'])}"
        raise places.error(
            again["place"], f"document {twice}, first on {places.name(first['place'])}"
        )


def _refuse_repeated_ranks(rows: pl.DataFrame, places: Places) -> None:
    if repeat := first_repeat(rows, "query", "rank"):
        first, again = repeat
        twice = f"query {cited(again['query'])} has rank {again['rank']:.0f} here and on"
        raise places.error(again["place"], f"{twice} {places.name(first['place'])}; {SWAPPED}")


def _conflicts(rank: NDArray[np.float32], query: NDArray[np.uint32], tied: Flags) -> int:
    """How many queries rank a strictly better score worse. Ties may be ranked either way."""
    if not ((rank[1:] < rank[:-1]) & (query[1:] == query[:-1])).any():
        return 0
    opens = np.r_[True, ~tied]
    of, best, tie = query[opens], rank[opens], opens.cumsum() - 1
    worst = best.copy()
    np.minimum.at(best, tie, rank)
    np.maximum.at(worst, tie, rank)
    return len(set(of[1:][(best[1:] < worst[:-1]) & (of[1:] == of[:-1])].tolist()))
