"""The ties around a run's judged documents, found without reading the rest of the run."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from harness.core.run import Run

Rows = NDArray[np.int64]


def tied_hits(run: Run, hits: pl.DataFrame) -> pl.DataFrame:
    """The hits, each with the `first` and `last` rank that has its score as a float32."""
    starts = (run.table["rank"] == 1).arg_true().cast(pl.Int64)
    ends = starts.shift(-1, fill_value=run.table.height) - 1
    queries = pl.DataFrame({"query": run.table["query"].gather(starts), "top": starts, "end": ends})
    placed = hits.join(queries, on="query", maintain_order="left")
    top, end = placed["top"].to_numpy(), placed["end"].to_numpy()
    rows = top + placed["rank"].to_numpy() - 1
    first, last = (_furthest_tie(run.table["score"], rows, limit) - top + 1 for limit in (top, end))
    return hits.with_columns(first=first, last=last)


def reordered(hits: pl.DataFrame, best: bool) -> pl.DataFrame:
    """Tied hits with each tie in its best order, or its worst. Unjudged documents go between."""
    leads = (pl.col("grade") > 0) == best
    tie = ("query", "first")
    from_top = pl.col("first") + pl.int_range(pl.len()).over(tie)
    from_end = pl.col("last") + 1 - pl.len().over(tie) + pl.int_range(pl.len()).over(tie)
    rank = pl.when(leads).then(from_top).otherwise(from_end).cast(pl.UInt32)
    ordered = hits.sort(*tie, "grade", descending=[False, False, best])
    return ordered.select("query", "doc", rank.alias("rank"), "grade")


def with_ranks(run: Run, hits: pl.DataFrame) -> Run:
    """The run with these hits at their ranks, and its other documents in order around them."""
    pair, slot = ["query", "doc"], ["query", "rank"]
    others = run.table.join(hits, on=pair, how="anti", maintain_order="left")
    free = run.table.join(hits, on=slot, how="anti", maintain_order="left")["rank"]
    placed = [others.select(*pair, rank=free), hits.select(*pair, "rank")]
    return Run.in_order(pl.concat(placed).sort(slot).with_columns(score=pl.lit(0.0)))


def _furthest_tie(scores: pl.Series, rows: Rows, limits: Rows) -> Rows:
    """From each row towards its limit, the last row with the same score: a binary search."""

    def at(places: Rows) -> NDArray[np.float32]:
        return scores.gather(places).cast(pl.Float32).to_numpy()

    own, direction = at(rows), np.sign(limits - rows)
    near, far = np.zeros_like(rows), np.abs(limits - rows)
    far[at(rows + direction) != own] = 0
    while (unsettled := np.flatnonzero(near < far)).size:
        middle = (near[unsettled] + far[unsettled] + 1) // 2
        same = at(rows[unsettled] + direction[unsettled] * middle) == own[unsettled]
        near[unsettled[same]], far[unsettled[~same]] = middle[same], middle[~same] - 1
    return np.asarray(rows + direction * near)
