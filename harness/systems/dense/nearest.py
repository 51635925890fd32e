"""Exact search, a block of documents at a time.

Scores are computed in float64 on a grid, so they do not depend on the shape of a product. Once the
queries have their fill of hits, a product in float32 rules out nearly every document at half the
cost, and only those that could still be a hit get the exact score.
"""

from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from harness.core.arrays import Integers
from harness.core.errors import SystemFailure
from harness.core.parallel import cores
from harness.core.run import Run
from harness.systems.dense.encoders import Vectors
from harness.systems.usage import Usage

MILLIONTHS = 10**6
GRID = 2**26
"""Values are whole multiples of 1 / GRID: a product of unit vectors is then exact in any order."""
QUERIES_AT_ONCE = 1024
DOCUMENTS_AT_ONCE = 1024
PAIRS_AT_ONCE = 64
PAIR_COST = 30
"""Scoring one pair alone costs about as much as float32 saves on this many."""

Exact = NDArray[np.float64]

_TO_MILLIONTHS = MILLIONTHS / GRID**2
_NO_HIT = -(2**62)
_ALL_CORES = Lock()
"""Held while BLAS is kept to one thread a call, which is a setting of the whole process."""


class Nearest:
    """Each query's best documents so far.

    A hit is one integer: its score in millionths, times the number of documents, plus the place
    of its id among the sorted ids. The largest integers are then the best scores, with ties by
    descending id, in whatever order the documents arrive.
    """

    def __init__(self, queries: Vectors, ids: pl.Series, depth: int, similarity: str) -> None:
        order = ids.arg_sort()
        self._ids, self._similarity = ids.gather(order), similarity
        self._places = np.empty(len(ids), np.int64)
        self._places[order.to_numpy()] = np.arange(len(ids))
        self._added, self._blas = 0, ThreadpoolController()
        self._scans: list[float] = []
        exact = self._on_grid(queries)
        if similarity == "euclidean":  # q·d − |d|²/2 ranks as the distance does.
            exact = np.hstack([exact, np.full((len(exact), 1), -GRID / 2)])
        self._longest_query = _longest(exact)
        groups = np.split(exact, range(QUERIES_AT_ONCE, len(exact), QUERIES_AT_ONCE))
        self._groups = [_Queries(group, min(depth, len(ids)), len(ids)) for group in groups]

    def add(self, vectors: Vectors) -> None:
        """Search the next documents of `ids`, a row each."""
        places = self._places[self._added : self._added + len(vectors)]
        self._added += len(vectors)
        cuts = range(DOCUMENTS_AT_ONCE, len(vectors), DOCUMENTS_AT_ONCE)
        with _ALL_CORES, self._blas.limit(limits=1), ThreadPoolExecutor(cores()) as pool:
            list(pool.map(self._add, np.split(vectors, cuts), np.split(places, cuts)))

    def run(self, queries: list[str]) -> Run:
        best = np.sort(np.vstack([group.best() for group in self._groups]), axis=1)[:, ::-1]
        scores, places = np.divmod(best.ravel(), len(self._ids))
        hits = {
            "query": pl.Series(queries).gather(np.arange(len(queries)).repeat(best.shape[1])),
            "doc": self._ids.gather(places),
            "score": scores / MILLIONTHS,
        }
        return Run.in_order(pl.DataFrame(hits))

    def usage(self, queries: list[str]) -> Usage:
        """What one query alone takes on one core, which is its product with every vector."""
        return Usage(dict.fromkeys(queries, sum(self._scans)))

    def _add(self, vectors: Vectors, places: Integers) -> None:
        exact = self._on_grid(vectors)
        if self._similarity == "euclidean":
            exact = np.hstack([exact, np.vecdot(exact, exact)[:, None] / GRID])
        largest = _longest(exact) * self._longest_query
        if not largest * _TO_MILLIONTHS < 2**61 / len(self._ids):
            raise SystemFailure("the vectors give scores that are not finite, or are too large")
        # Twice what rounding every value and every partial sum to float32 can move a score by.
        error = largest * (exact.shape[1] + 4) * 2**-23
        rough = exact.astype(np.float32)
        start, _ = perf_counter(), rough @ rough[0]
        self._scans.append(perf_counter() - start)
        for group in self._groups:
            group.add(exact, rough, error, places)

    def _on_grid(self, vectors: Vectors) -> Exact:
        rows = np.array(vectors, np.float64, order="C")
        with np.errstate(invalid="ignore"):
            if self._similarity == "cosine":
                rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12) / GRID
            else:
                rows *= GRID
        return np.rint(rows, out=rows)


class _Queries:
    """Some queries, each with a row of hits that is thinned to the best when it fills up."""

    def __init__(self, exact: Exact, depth: int, documents: int) -> None:
        self._exact, self._rough = exact, np.array(exact.T, np.float32, order="C")
        self._depth, self._documents, self._full = depth, documents, depth + depth // 4
        self._hits = np.full((len(exact), self._full + DOCUMENTS_AT_ONCE), _NO_HIT)
        self._counts = np.zeros(len(exact), np.int64)
        self._floors = np.full(len(exact), -np.inf)
        """No lower score can be a hit. They only rise, so a thread may use earlier ones."""
        self._seen, self._lock = 0, Lock()

    def add(self, exact: Exact, rough: Vectors, error: float, places: Integers) -> None:
        query, row, scores = self._above_floors(exact, rough, error)
        hits = np.rint(scores * _TO_MILLIONTHS).astype(np.int64) * self._documents + places[row]
        new = np.bincount(query, minlength=len(self._counts))
        among_new = np.arange(len(query)) - (new.cumsum() - new)[query]
        with self._lock:
            self._hits[query, self._counts[query] + among_new] = hits
            self._counts += new
            self._seen += len(places)
            if self._counts.max() > self._full:
                self._thin()

    def best(self) -> Integers:
        used = self._hits[:, : max(self._counts.max(), self._depth)]
        return np.partition(used, -self._depth, axis=1)[:, -self._depth :]

    def _thin(self) -> None:
        best = self.best()
        self._hits[:, self._depth : self._counts.max()] = _NO_HIT
        self._hits[:, : self._depth], self._counts[:] = best, self._depth
        self._floors = (best[:, 0] // self._documents - 1) / _TO_MILLIONTHS

    def _above_floors(self, exact: Exact, rough: Vectors, error: float) -> tuple[Any, Any, Exact]:
        """The query, row and score of at least those pairs, by query and then by row."""
        if self._seen > PAIR_COST * self._depth:
            doubtful = rough @ self._rough >= (self._floors - error).astype(np.float32)
            pairs = np.flatnonzero(doubtful)
            if len(pairs) * PAIR_COST < 2 * doubtful.size:
                row, query = np.divmod(pairs, len(self._exact))
                query, row = np.divmod(np.sort(query * len(exact) + row), len(exact))
                scores = np.empty(len(pairs))
                for start in range(0, len(pairs), PAIRS_AT_ONCE):
                    some = slice(start, start + PAIRS_AT_ONCE)
                    np.vecdot(self._exact[query[some]], exact[row[some]], out=scores[some])
                return query, row, scores
        matrix = self._exact @ exact.T
        pairs = np.flatnonzero(matrix >= self._floors[:, None])
        return *np.divmod(pairs, len(exact)), matrix.ravel()[pairs]


def _longest(rows: Exact) -> float:
    return float(np.sqrt(np.vecdot(rows, rows).max()))
