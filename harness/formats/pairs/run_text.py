"""A run as TREC text, in which a sort by rank and a sort by score find the same order."""

from collections.abc import Iterator
from io import BytesIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from harness.core.parallel import side_by_side
from harness.core.run import Run
from harness.formats.ids import escape, escape_all
from harness.formats.query_groups import Lengths, batches, float32, numbers, ranks

_LARGEST = np.finfo(np.float32).max
_LARGEST_STEP = int(_LARGEST.view(np.int32))

# Readers parse a float64 and then round it. For this one float32, the shortest text then gives
# its neighbour.
_MISREAD, _READ_BACK = "7.038531e-26", "7.0385307e-26"


def trec_chunks(run: Run, tag: str, verbatim: bool = False) -> Iterator[bytes]:
    """A `verbatim` copy of a run file keeps its ties, and ranks that contradict its scores."""
    stated = _stated_ranks(run) if verbatim else None
    held = [run.rows[query] for query in run.queries]
    queries = escape_all(pl.Series(run.queries, dtype=pl.String))
    starts = np.array([rows.start for rows in held], np.uint32)
    lengths = np.array([len(rows) for rows in held], np.uint32)

    def text_of(some: slice) -> bytes:
        rank = ranks(lengths[some])
        rows = np.repeat(starts[some], lengths[some]) + rank - 1
        score = float32(run.table["score"].gather(rows))
        if verbatim:
            score = np.clip(score, -_LARGEST, _LARGEST) + np.float32(0)
        else:
            score = _separated(score, rank, lengths[some])
        lines = pl.select(
            query=queries[some][numbers(lengths[some])],
            iteration=pl.lit("Q0"),
            doc=escape_all(run.table["doc"].gather(rows)),
            rank=pl.Series(rank) if stated is None else stated.gather(rows),
            score=_printable(score),
            tag=pl.lit(escape(tag)),
        )
        lines.write_csv(text := BytesIO(), separator=" ", include_header=False, quote_style="never")
        return text.getvalue()

    return side_by_side(text_of, batches(lengths))


def _stated_ranks(run: Run) -> pl.Series | None:
    if run.stated_ranks is None:
        return None
    pair = ["query", "doc"]
    stated = run.table[pair].join(run.stated_ranks, on=pair, how="left", maintain_order="left")
    return stated.select(pl.col("rank").rank("min").over("query"))["rank"]


def _separated(
    score: NDArray[np.float32], rank: NDArray[np.uint32], lengths: Lengths
) -> NDArray[np.float32]:
    """Strictly descending scores, each lowered by the fewest float32 steps that make it so."""
    query = numbers(lengths).astype(np.int64)
    below = lengths[query].astype(np.int64) - rank
    disordered = np.isnan(score)
    disordered[1:] |= (score[1:] > score[:-1]) & (rank[1:] > 1)
    if disordered.any():
        score = np.where(np.isin(query, query[disordered]), (below + 1).astype(np.float32), score)
    # Counted in steps from zero, "lower than the one above" is a running minimum. The offset
    # starts that minimum afresh in each query.
    bits = np.minimum(np.abs(score), _LARGEST).view(np.int32)
    offset = rank - (query << 34)
    steps = np.minimum.accumulate(np.where(score < 0, -bits, bits) + offset) - offset
    steps = np.maximum(steps, below - _LARGEST_STEP)
    lowered: NDArray[np.float32] = np.abs(steps).astype(np.int32).view(np.float32)
    np.negative(lowered, out=lowered, where=steps < 0)
    return lowered


def _printable(score: NDArray[np.float32]) -> pl.Series:
    column = pl.Series(score)
    if (np.abs(score) == np.float32(_READ_BACK)).any():
        return column.cast(pl.String).str.replace(_MISREAD, _READ_BACK, literal=True)
    return column
