"""A stratified random sample of a corpus for each query, drawn in one pass.

Every pair has a priority that depends only on the seed and its two ids, and each stratum keeps its
lowest. So the order of the documents changes nothing, and a larger budget only adds pairs.
"""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

LAST_RANKS = (10, 30, 100, 300, 1000)
STRATA = ("ranks 1-10", "ranks 11-30", "ranks 31-100", "ranks 101-300", "ranks 301-1000", "tail")
SHARES = (3.0, 2.0, 2.0, 1.5, 1.5, 3.0)
"""How a budget is split. What a stratum is too small to use goes to the others."""

MIN_BUDGET = len(STRATA)
MAX_BUDGET = 100_000

_CELLS = 2_000_000
_NEVER = np.iinfo(np.uint64).max


def draw(
    ranked: pl.DataFrame, queries: Sequence[str], documents: Iterable[str], budget: int, seed: int
) -> pl.DataFrame:
    """Query, doc, stratum and the stratum's size, given some documents' query, doc and rank."""
    numbered = pl.DataFrame({"query": queries}, schema={"query": pl.String}).with_row_index("row")
    head = (
        ranked.filter(pl.col("rank") <= LAST_RANKS[-1])
        .join(numbered, on="query")
        .select("row", "doc", level=pl.sum_horizontal(pl.col("rank") > r for r in LAST_RANKS))
    )
    pairs, corpus_size = _prioritised(head, _hashes(queries, f"{seed}:"), documents, budget)
    sizes = np.zeros((len(queries), len(STRATA)), dtype=np.int64)
    np.add.at(sizes, (pairs["row"].to_numpy(), pairs["level"].to_numpy()), 1)
    sizes[:, -1] = corpus_size - sizes[:, :-1].sum(axis=1)
    cell = pairs["row"].to_numpy(), pairs["level"].to_numpy()
    return (
        pairs.with_columns(size=sizes[cell], quota=allocate(sizes, budget)[cell])
        .filter(pl.col("priority").rank("ordinal").over("row", "level") <= pl.col("quota"))
        .join(numbered, on="row")
        .select("query", "doc", pl.col("level").replace_strict(dict(enumerate(STRATA))), "size")
        .rename({"level": "stratum"})
        .sort("query", "doc")
    )


def allocate(sizes: NDArray[np.int64], budget: int) -> NDArray[np.int64]:
    """Draws by query and stratum: one each, then one at a time to the furthest below its share."""
    draws = np.minimum(sizes, 1)
    for _ in range(min(budget, int(sizes.sum(axis=1).max(initial=0)))):
        claim = np.where(draws < sizes, np.array(SHARES) / (draws + 0.5), 0)
        rows = np.flatnonzero((draws.sum(axis=1) < budget) & claim.any(axis=1))
        draws[rows, claim[rows].argmax(axis=1)] += 1
    return draws


def _prioritised(
    head: pl.DataFrame, queries: NDArray[np.uint64], documents: Iterable[str], budget: int
) -> tuple[pl.DataFrame, int]:
    """The ranked pairs that the corpus has, each tail's `budget` best, and the corpus's size."""
    found, corpus_size, stream = [], 0, iter(documents)
    best = np.full((len(queries), budget), _NEVER)
    best_ids = np.full(best.shape, "", dtype=object)
    while batch := list(islice(stream, max(_CELLS // len(queries), budget))):
        corpus_size += len(batch)
        priorities = _mixed(queries[:, None] ^ _hashes(batch)[None, :])
        here = head.join(pl.DataFrame({"doc": batch}).with_row_index("column"), on="doc")
        cell = here["row"].to_numpy(), here["column"].to_numpy()
        found.append(here.drop("column").with_columns(priority=priorities[cell]))
        priorities[cell] = _NEVER
        both = np.hstack([best, priorities])
        kept = np.argpartition(both, budget - 1, axis=1)[:, :budget]
        best = np.take_along_axis(both, kept, axis=1)
        earlier = np.take_along_axis(best_ids, np.minimum(kept, budget - 1), axis=1)
        fresh = np.array(batch, dtype=object)[np.maximum(kept - budget, 0)]
        best_ids = np.where(kept < budget, earlier, fresh)
    rows, columns = np.nonzero(best != _NEVER)
    tail = {
        "row": rows,
        "doc": pl.Series(best_ids[rows, columns].tolist(), dtype=pl.String),
        "level": np.full(len(rows), len(LAST_RANKS)),
        "priority": best[rows, columns],
    }
    return pl.concat([*found, pl.DataFrame(tail)], how="vertical_relaxed"), corpus_size


def _hashes(ids: Sequence[str], salt: str = "") -> NDArray[np.uint64]:
    digests = (blake2b((salt + text).encode(), digest_size=8).digest() for text in ids)
    return np.frombuffer(b"".join(digests), dtype="<u8")


def _mixed(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser, which makes one query's order unrelated to another's."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits
