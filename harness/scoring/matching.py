"""Which rows of a run the key lists: a join on query and document, without hashing the key anew.

A pair becomes one integer, its query's number and then its document's hash. Sorted, a query's
judgments lie together, so a search stays in the processor's cache. Ids confirm every match.
"""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from harness.core.key import EXCLUDED, Key
from harness.core.parallel import side_by_side
from harness.core.run import Run
from harness.formats.pairs.query_ids import as_seen
from harness.formats.query_groups import batches, query_run_lengths

Codes = NDArray[np.uint64]

_FINER = 3
"""Bits more for `_Index.taken` than for `starts`, so that few of its places are taken."""


class _Index(NamedTuple):
    numbers: dict[str, int]
    """Each query's number, from 1. A query that the key lacks gets 0."""
    codes: Codes
    starts: NDArray[np.uint32]
    """For each value of a code's first bits, where such codes start."""
    shift: np.uint64
    taken: NDArray[np.bool_]
    """Whether any code starts with these bits. It turns most unjudged hits away at one look."""
    rows: pl.DataFrame
    """Doc and grade, in the order of the codes."""


def spelled_as_judged(run: Run, key: Key) -> Run:
    """The run with the key's spelling of each query that looks the same, as by a no-break space."""
    unjudged = run.rows.keys() - key.queries
    others = ((query, _by_look(key).get(as_seen(query))) for query in sorted(unjudged))
    names = {theirs: ours for ours, theirs in others if theirs and theirs not in run.rows}
    if not names:
        return run
    query = pl.col("query").replace(list(names.values()), list(names))
    stated = None if run.stated_ranks is None else run.stated_ranks.with_columns(query)
    return replace(run, table=run.table.with_columns(query), stated_ranks=stated)


def without_excluded(run: Run, key: Key) -> Run:
    """The run, less the documents that the key excludes for their query."""
    if (excluded := excluded_pairs(key)).is_empty():
        return run
    kept = run.table.join(excluded, on=["query", "doc"], how="anti", maintain_order="left")
    return run if len(kept) == len(run.table) else run.with_hits(Run.in_order(kept).table)


@lru_cache(maxsize=4)
def excluded_pairs(key: Key) -> pl.DataFrame:
    return key.table.filter(key.table["grade"] == EXCLUDED)


@lru_cache(maxsize=4)
def _by_look(key: Key) -> dict[str, str]:
    return {as_seen(query): query for query in key.queries}


def judged_hits(run: Run, key: Key) -> pl.DataFrame:
    """The run's hits that the key lists, in order: query, doc, rank and grade."""
    hits = run.table["query", "doc", "rank"]
    if hits.is_empty() or key.table.is_empty():
        return _joined(hits, key)
    index, spans = _index(key), list(run.rows.values())
    numbers = np.array([index.numbers.get(query, 0) for query in run.rows], np.uint64)
    lengths = np.array(list(map(len, spans)), np.uint32)

    def matches(some: slice) -> pl.DataFrame:
        rows = hits[spans[some][0].start : spans[some][-1].stop]
        return _matches(rows, numbers[some].repeat(lengths[some]), key)

    return pl.concat(side_by_side(matches, batches(lengths)), rechunk=True)


@lru_cache(maxsize=4)
def _index(key: Key) -> _Index:
    numbers = {query: number for number, query in enumerate(key.queries, 1)}
    names, lengths = query_run_lengths(key.table["query"])
    queries = np.array([numbers[query] for query in names], np.uint64).repeat(lengths)
    codes = _codes(queries, key.table["doc"], len(numbers))
    order = codes.argsort()
    bits = len(codes).bit_length() + 1
    shift = np.uint64(64 - bits)
    sizes = np.bincount((codes >> shift).astype(np.intp), minlength=1 << bits)
    starts = (sizes.cumsum() - sizes).astype(np.uint32)
    taken = np.zeros(1 << (bits + _FINER), np.bool_)
    taken[codes >> (shift - _FINER)] = True
    rows = key.table["doc", "grade"].rechunk()[order]
    return _Index(numbers, codes[order], starts, shift, taken, rows)


def _search(index: _Index, codes: Codes) -> NDArray[np.intp]:
    """As `searchsorted`, which is slow, and so is left for the codes that have many neighbours."""
    at = index.starts[(codes >> index.shift).view(np.int64)].astype(np.intp)
    for _ in range(2):
        at += index.codes.take(at, mode="clip") < codes
    behind = np.flatnonzero(index.codes.take(at, mode="clip") < codes)
    at[behind] = index.codes.searchsorted(codes[behind])
    return at


def _codes(queries: Codes, docs: pl.Series, most: int) -> Codes:
    codes = _hashes(docs) >> np.uint64(most.bit_length())
    codes |= queries << np.uint64(64 - most.bit_length())
    return codes


def _hashes(docs: pl.Series) -> Codes:
    return docs.hash().to_numpy()


def _matches(rows: pl.DataFrame, queries: Codes, key: Key) -> pl.DataFrame:
    if not queries.all():
        places = np.flatnonzero(queries)
        rows, queries = rows[places], queries[places]
    index = _index(key)
    codes = _codes(queries, rows["doc"], len(index.numbers))
    likely = np.flatnonzero(index.taken[(codes >> (index.shift - _FINER)).view(np.int64)])
    at = _search(index, codes := codes[likely])
    found = np.flatnonzero(index.codes.take(at, mode="clip") == codes)
    ours, theirs = rows[likely[found]], index.rows[at[found]]
    if (ours["doc"] == theirs["doc"]).all():
        return ours.hstack([theirs["grade"]])
    return _joined(rows, key)  # Two ids share a hash.


def _joined(rows: pl.DataFrame, key: Key) -> pl.DataFrame:
    grades = key.table.select("query", "doc", "grade")
    return rows.join(grades, on=["query", "doc"], maintain_order="left")
