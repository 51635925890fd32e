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

Codes = NDArray[np.uint64]

_BATCH = 1 << 18


class _Index(NamedTuple):
    numbers: dict[str, int]
    """From 1. A query that the key lacks gets 0, which matches nothing."""
    codes: Codes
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
    codes = _codes(key.table, numbers)
    order = codes.argsort()
    return _Index(numbers, codes[order], key.table["doc", "grade"].rechunk()[order])


def _codes(rows: pl.DataFrame, numbers: dict[str, int]) -> Codes:
    stretches = rows["query"].rle().struct.unnest()
    own = np.array([numbers.get(query, 0) for query in stretches["value"].to_list()], np.uint64)
    bits = len(numbers).bit_length()
    leads = np.repeat(own << np.uint64(64 - bits), stretches["len"].to_numpy())
    return np.asarray(leads | (_hashes(rows["doc"]) >> np.uint64(bits)))


def _hashes(docs: pl.Series) -> Codes:
    return docs.hash().to_numpy()


def _matches(rows: pl.DataFrame, key: Key) -> pl.DataFrame:
    index = _index(key)
    codes = _codes(rows, index.numbers)
    at = index.codes.searchsorted(codes)
    found = index.codes.take(at, mode="clip") == codes
    ours, theirs = rows.filter(found), index.rows[at[found]]
    if (ours["doc"] == theirs["doc"]).all():
        return ours.with_columns(theirs["grade"])
    return _joined(rows, key)  # Two ids share a hash.


def _joined(rows: pl.DataFrame, key: Key) -> pl.DataFrame:
    grades = key.table.select("query", "doc", "grade")
    return rows.join(grades, on=["query", "doc"], maintain_order="left")
