"""Exact search by inner product, a block of documents at a time."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from harness.core.errors import SystemFailure
from harness.core.run import Run
from harness.systems.batches import cores
from harness.systems.dense.encoders import Vectors

MILLIONTHS = 10**6
QUERIES_AT_ONCE = 128


class Nearest:
    """Each query's best documents so far.

    A hit is one integer: its score in millionths, times the number of documents, plus the place
    of its id among the sorted ids. The largest integers are then the best scores, with ties by
    descending id, in whatever order the documents arrive.
    """

    def __init__(self, queries: Vectors, ids: pl.Series, depth: int, similarity: str) -> None:
        self._ids, self._depth, self._normalize = ids.sort(), depth, similarity == "cosine"
        starts = range(0, len(queries), QUERIES_AT_ONCE)
        self._queries = [self._prepared(queries[n : n + QUERIES_AT_ONCE]) for n in starts]
        self._best = [np.empty((len(group), 0), np.int64) for group in self._queries]

    def add(self, ids: list[str], vectors: Vectors, chunks: list[int]) -> None:
        """`chunks` says how many of the rows belong to each id. Its best one counts."""
        places = self._ids.search_sorted(pl.Series(ids)).to_numpy().astype(np.int64)
        starts, block = np.cumsum([0, *chunks[:-1]]), self._prepared(vectors).T

        def merged(queries: NDArray[np.float64], best: NDArray[np.int64]) -> NDArray[np.int64]:
            scores = queries @ block
            if len(vectors) > len(ids):
                scores = np.maximum.reduceat(scores, starts, axis=1)
            hits = np.hstack([best, self._scaled(scores) + places])
            surplus = max(hits.shape[1] - self._depth, 0)
            return np.partition(hits, surplus, axis=1)[:, surplus:].copy()

        with ThreadPoolExecutor(cores()) as pool:
            self._best = list(pool.map(merged, self._queries, self._best))

    def run(self, queries: list[str]) -> Run:
        best = np.sort(np.vstack(self._best), axis=1)[:, ::-1]
        scores, places = np.divmod(best.ravel(), len(self._ids))
        hits = {
            "query": pl.Series(queries).gather(np.arange(len(queries)).repeat(best.shape[1])),
            "doc": self._ids.gather(places),
            "score": scores / MILLIONTHS,
        }
        return Run.in_order(pl.DataFrame(hits))

    def _scaled(self, scores: NDArray[np.float64]) -> Any:
        if not np.abs(scores).max() < 2**62 / MILLIONTHS / len(self._ids):
            raise SystemFailure("the model gives scores that are not finite, or are too large")
        return np.rint(scores * MILLIONTHS).astype(np.int64) * len(self._ids)

    def _prepared(self, vectors: Vectors) -> NDArray[np.float64]:
        rows = vectors.astype(np.float64)
        if self._normalize:
            rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
        # On this grid a product of unit vectors is exact in float64, in any order of summing.
        return np.rint(rows * 2**26) / 2**26
