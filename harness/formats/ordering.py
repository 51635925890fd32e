"""A file's hits put in trec_eval's order and checked, a few queries at a time.

Nearly every file is in order already, apart from its ties, so only what is out of place is sorted.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from harness.core.run import HITS, Run
from harness.formats.cells import Places, cited, first_repeat

BATCH_ROWS = 250_000
Flags = NDArray[np.bool_]


def ordered_run(tables: list[pl.DataFrame], places: Places) -> Run:
    """It empties `tables` as it goes, so that a large run is not held twice."""
    pieces, conflicts = [], 0
    for batch, lengths in _whole_queries(tables):
        query = np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)
        _refuse_repeats(batch, query, places)
        piece, contradicted = _in_order(batch, query)
        pieces.append(piece.with_columns(rank=pl.Series(ranks(lengths))))
        conflicts += contradicted
    return Run(pl.concat(pieces), conflicts)


def ranks(lengths: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """From 1 in each of consecutive queries of these lengths."""
    ends = np.cumsum(lengths, dtype=np.uint32)
    return np.arange(1, ends[-1] + 1, dtype=np.uint32) - np.repeat(ends - lengths, lengths)


def spans(queries: pl.Series) -> pl.DataFrame:
    """Each stretch of one query: its `value` and `len`."""
    return queries.rle().struct.unnest()


def batches(lengths: NDArray[np.uint32]) -> list[slice]:
    """Consecutive queries with about BATCH_ROWS hits between them."""
    batch = (np.cumsum(lengths) - lengths) // BATCH_ROWS
    starts = [*np.unique(batch, return_index=True)[1].tolist(), len(lengths)]
    return list(map(slice, starts, starts[1:]))


def _whole_queries(tables: list[pl.DataFrame]) -> Iterator[tuple[pl.DataFrame, NDArray[np.uint32]]]:
    rest = pl.concat(tables)
    tables.clear()
    stretches = spans(rest["query"])
    if stretches["value"].n_unique() < len(stretches):
        rest = rest.sort("query", maintain_order=True)
        stretches = spans(rest["query"])
    lengths = stretches["len"].to_numpy()
    for queries in batches(lengths):
        size = int(lengths[queries].sum())
        batch, rest = rest[:size], rest[size:]
        yield batch, lengths[queries]


def _refuse_repeats(batch: pl.DataFrame, query: NDArray[np.uint32], places: Places) -> None:
    hashes = batch["doc"].hash().to_numpy() + query
    hashes.sort()
    if (hashes[1:] == hashes[:-1]).any() and (repeat := first_repeat(batch, "query", "doc")):
        first, again = repeat
        twice = f"document {cited(again['doc'])} is twice in the ranking of query {cited(again['query'])}"
        raise places.error(again["place"], f"{twice}, first on {places.name(first['place'])}")


def _in_order(batch: pl.DataFrame, query: NDArray[np.uint32]) -> tuple[pl.DataFrame, int]:
    """The hits in order, and in how many queries the rank column says otherwise."""
    score = batch["score"].cast(pl.Float32).to_numpy()
    same_query = query[1:] == query[:-1]
    if (same_query & (score[1:] > score[:-1])).any():
        order = pl.DataFrame({"query": query, "score": -score}).select(pl.arg_sort_by(pl.all()))
        batch, score = batch[order.to_series()], score[order.to_series().to_numpy()]
    tied = same_query & (score[1:] == score[:-1])
    conflicts = _conflicts(batch["rank"].to_numpy(), query, tied) if "rank" in batch.columns else 0
    return _ties_by_id(batch[list(HITS)], tied), conflicts


def _conflicts(rank: NDArray[np.float64], query: NDArray[np.uint32], tied: Flags) -> int:
    """A conflict is a worse rank for a strictly better score. Ties may be ranked either way."""
    if not ((rank[1:] < rank[:-1]) & (query[1:] == query[:-1])).any():
        return 0
    starts = np.flatnonzero(np.r_[True, ~tied])
    best, worst = np.minimum.reduceat(rank, starts), np.maximum.reduceat(rank, starts)
    of = query[starts]
    return len(np.unique(of[1:][(best[1:] < worst[:-1]) & (of[1:] == of[:-1])]))


def _ties_by_id(hits: pl.DataFrame, tied: Flags) -> pl.DataFrame:
    """`tied` says of each row after the first whether it ties with the row above."""
    if not tied.any():
        return hits
    with_above = np.r_[False, tied]
    rows = np.flatnonzero(with_above | np.r_[tied, False])
    ties = pl.DataFrame({"tie": np.cumsum(~with_above[rows]), "doc": hits["doc"].gather(rows)})
    moved = rows[ties.select(pl.arg_sort_by("tie", "doc", descending=[False, True])).to_series()]
    if np.array_equal(moved, rows):
        return hits
    order = np.arange(len(hits), dtype=np.uint32)
    order[rows] = moved
    return hits.with_columns(hits["doc"].gather(order), hits["score"].gather(order))
