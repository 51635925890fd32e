"""Which rows of a run the key lists: a join on query and document, without hashing the key anew.

A pair becomes one integer, its query's number and then its document's hash. Sorted, a query's
judgments lie together, so a search stays in the processor's cache. Ids confirm every match.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from harness.core.key import Key
from harness.formats.query_groups import stretches

Codes = NDArray[np.uint64]

_BATCH = 1 << 18


class _Index(NamedTuple):
    numbers: dict[str, int]
    """From 1. A query that the key lacks gets 0."""
    codes: Codes
    starts: NDArray[np.uint32]
    """For each value of a code's first bits, where such codes start."""
    shift: np.uint64
    rows: pl.DataFrame
    """Doc and grade, in the order of the codes."""


def matched(hits: pl.DataFrame, key: Key) -> pl.DataFrame:
    """Those of the hits (query, doc, rank) that the key lists, in order, with their grades."""
    if hits.is_empty() or key.table.is_empty():
        return _joined(hits, key)
    return pl.concat((_matches(rows, key) for rows in hits.iter_slices(_BATCH)), rechunk=True)


@lru_cache(maxsize=4)
def _index(key: Key) -> _Index:
    numbers = {query: number for number, query in enumerate(key.queries, 1)}
    codes = _codes(_numbers(key.table["query"], numbers), key.table["doc"], len(numbers))
    order = codes.argsort()
    bits = len(codes).bit_length() + 1
    shift = np.uint64(64 - bits)
    sizes = np.bincount((codes >> shift).astype(np.intp), minlength=1 << bits)
    starts = (sizes.cumsum() - sizes).astype(np.uint32)
    return _Index(numbers, codes[order], starts, shift, key.table["doc", "grade"].rechunk()[order])


def _search(index: _Index, codes: Codes) -> NDArray[np.intp]:
    """As `searchsorted`, which is slow, and so is left for the codes that have many neighbours."""
    at = index.starts[(codes >> index.shift).view(np.int64)].astype(np.intp)
    for _ in range(2):
        at += index.codes.take(at, mode="clip") < codes
    behind = np.flatnonzero(index.codes.take(at, mode="clip") < codes)
    at[behind] = index.codes.searchsorted(codes[behind])
    return at


def _numbers(queries: pl.Series, numbers: dict[str, int]) -> Codes:
    names, lengths = stretches(queries)
    return np.array([numbers.get(query, 0) for query in names], np.uint64).repeat(lengths)


def _codes(queries: Codes, docs: pl.Series, most: int) -> Codes:
    bits = most.bit_length()
    return np.asarray((queries << np.uint64(64 - bits)) | (_hashes(docs) >> np.uint64(bits)))


def _hashes(docs: pl.Series) -> Codes:
    return docs.hash().to_numpy()


def _matches(rows: pl.DataFrame, key: Key) -> pl.DataFrame:
    index = _index(key)
    queries = _numbers(rows["query"], index.numbers)
    if not queries.all():
        asked = np.flatnonzero(queries)
        rows, queries = rows[asked], queries[asked]
    codes = _codes(queries, rows["doc"], len(index.numbers))
    at = _search(index, codes)
    found = np.flatnonzero(index.codes.take(at, mode="clip") == codes)
    ours, theirs = rows[found], index.rows[at[found]]
    if (ours["doc"] == theirs["doc"]).all():
        return ours.hstack([theirs["grade"]])
    return _joined(rows, key)  # Two ids share a hash.


def _joined(rows: pl.DataFrame, key: Key) -> pl.DataFrame:
    grades = key.table.select("query", "doc", "grade")
    return rows.join(grades, on=["query", "doc"], maintain_order="left")
