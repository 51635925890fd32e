"""Tables in which each query's rows are adjacent, handled a few whole queries at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from harness.core.arrays import Flags

BATCH_ROWS = 125_000
"""Small enough that the temporary columns of a large run cost little memory."""

Lengths = NDArray[np.uint32]


class Batch(NamedTuple):
    rows: pl.DataFrame
    queries: list[str]
    lengths: Lengths

    @classmethod
    def of(cls, pieces: Iterable[pl.DataFrame]) -> "Batch":
        rows = pl.concat(pieces).rechunk()
        return cls(rows, *query_run_lengths(rows["query"]))


def query_run_lengths(queries: pl.Series) -> tuple[list[str], Lengths]:
    """Each query and how many adjacent rows it has. On a small run this is quicker than `rle`."""
    if queries.is_empty():
        return [], np.zeros(0, np.uint32)
    changes = np.flatnonzero((queries[1:] != queries[:-1]).to_numpy())
    bounds = np.concatenate([[0], changes + 1, [len(queries)]]).astype(np.uint32)
    return queries[bounds[:-1]].to_list(), np.diff(bounds)


def float32(scores: pl.Series) -> NDArray[np.float32]:
    """Scores as trec_eval compares them. numpy casts in a fraction of polars' time."""
    with np.errstate(over="ignore"):
        return np.concatenate([part.to_numpy() for part in scores.get_chunks()], dtype=np.float32)


def ranks(lengths: Lengths) -> NDArray[np.uint32]:
    """Each row's position in its query, from 1."""
    ends = np.cumsum(lengths, dtype=np.uint32)
    return np.arange(1, ends[-1] + 1, dtype=np.uint32) - np.repeat(ends - lengths, lengths)


def numbers(lengths: Lengths) -> NDArray[np.uint32]:
    """Each row's query, counted from 0."""
    return np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)


def batches(lengths: Lengths) -> list[slice]:
    """Consecutive queries with about BATCH_ROWS rows between them."""
    batch = (np.cumsum(lengths) - lengths) // BATCH_ROWS
    starts = [*np.flatnonzero(np.diff(batch.astype(np.int64), prepend=-1)).tolist(), len(lengths)]
    return list(map(slice, starts, starts[1:]))


def whole_queries(tables: Iterable[pl.DataFrame]) -> Iterator[Batch]:
    """The same rows, cut only where the query changes."""
    pending: list[pl.DataFrame] = []
    for piece in (piece for table in tables for piece in table.iter_slices(BATCH_ROWS)):
        if pending and (later := (piece["query"] != pending[-1]["query"][-1]).to_numpy()).any():
            cut = int(later.argmax())
            yield Batch.of([*pending, piece[:cut]])
            pending, piece = [], piece[cut:]
        pending.append(piece)
    if pending:
        yield Batch.of(pending)


def ties_by_id(rows: pl.DataFrame, tied: Flags) -> pl.DataFrame:
    """Ties by descending id. `tied` marks the rows after the first that tie with the row above."""
    if not tied.any():
        return rows
    with_above = np.r_[False, tied]
    at = np.flatnonzero(with_above | np.r_[tied, False])
    docs, tie = rows["doc"][at], np.cumsum(~with_above[at])
    # Most ties are pairs, or were written by ascending id. Those need no sort, only turning round.
    rising = (docs[1:] > docs[:-1]).to_numpy() & with_above[at[1:]]
    sizes, rises = np.bincount(tie), np.bincount(tie[1:][rising], minlength=tie[-1] + 1)
    mirrored = at[(2 * sizes.cumsum() - sizes - 1)[tie] - np.arange(len(at))]
    moved = np.where(rises[tie] > 0, mirrored, at)
    if (mixed := np.flatnonzero(((rises > 0) & (rises < sizes - 1))[tie])).size:
        ties = pl.DataFrame({"tie": tie[mixed], "doc": docs[mixed], "at": at[mixed]})
        moved[mixed] = ties.sort("tie", "doc", descending=[False, True])["at"].to_numpy()
    if np.array_equal(moved, at):
        return rows
    order = np.arange(len(rows), dtype=np.uint32)
    order[at] = moved
    # A tie lies within one query, so that column is in order already.
    return pl.DataFrame([column if column.name == "query" else column[order] for column in rows])
