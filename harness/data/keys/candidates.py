"""A key's candidates: the pairs to judge, and where each came from."""

from collections.abc import Collection
from pathlib import Path

import polars as pl

from harness.core.errors import file_error
from harness.formats.text import read_text

PAIR = ["query", "doc"]

CANDIDATES = pl.Schema(
    {
        "query": pl.String(),
        "doc": pl.String(),
        "source": pl.String(),
        "rank": pl.Int64(),
        "size": pl.Int64(),
    }
)
"""A pooled row has a system and its rank, and a drawn row a stratum and its size."""

POOLED = pl.col("rank").is_not_null()
DRAWN = pl.col("size").is_not_null()

EARLIER = "(earlier key)"
ADDED_BY_HAND = "(added by hand)"
LEFT_OUT = "(excluded)"

CERTAIN = "pool"
"""The stratum of the pairs that a pool added to a sample."""


def candidates_of(*tables: pl.DataFrame) -> pl.DataFrame:
    """Tables with some of the columns, as one sorted table with all of them."""
    rows = pl.concat([CANDIDATES.to_frame(), *tables], how="diagonal_relaxed")
    return rows.select(*CANDIDATES).cast(CANDIDATES).unique().sort(*CANDIDATES)


def pairs_of(candidates: pl.DataFrame) -> pl.DataFrame:
    return candidates.select(PAIR).unique(maintain_order=True)


def keeping(candidates: pl.DataFrame, pairs: pl.DataFrame, source: str) -> pl.DataFrame:
    """Add those of these pairs that are not candidates already, as neither pooled nor drawn."""
    extra = pairs.join(candidates, on=PAIR, how="anti").select(*PAIR, source=pl.lit(source))
    return candidates_of(candidates, extra)


def contributor_named(system: str, contributors: Collection[str]) -> str | None:
    """A pooled system may be named by the path of its run or its config."""
    if system in contributors:
        return system
    alike = [name for name in contributors if _stem(name) == _stem(system)]
    return alike[0] if len(alike) == 1 else None


def _stem(name: str) -> str:
    return Path(name.removesuffix(".gz")).stem


def sample_design(candidates: pl.DataFrame) -> pl.DataFrame:
    """Query, doc, stratum and size, where a pair's weight is the size over the stratum's rows.

    Pooled pairs were certain to be judged, so they form a stratum of their own. They leave the
    strata that drew them, whose other rows keep their weights.
    """
    pooled = candidates.filter(POOLED).select(PAIR).unique()
    rows = pl.len().over("query", "source")
    drawn = (
        candidates.filter(DRAWN)
        .with_columns(draws=rows)
        .join(pooled, on=PAIR, how="anti")
        .select(*PAIR, stratum="source", size=pl.col("size") * rows / pl.col("draws"))
    )
    certain = pooled.with_columns(stratum=pl.lit(CERTAIN), size=pl.len().over("query"))
    return pl.concat([drawn, certain], how="vertical_relaxed").sort(PAIR)


def candidates_bytes(candidates: pl.DataFrame) -> bytes:
    unused = [name for name in ("rank", "size") if candidates[name].is_null().all()]
    return candidates.drop(unused).write_csv(separator="\t").encode()


def read_candidates(path: Path) -> pl.DataFrame:
    content = read_text(path).encode()
    try:
        table = candidates_of(pl.read_csv(content, separator="\t", infer_schema=False))
    except pl.exceptions.PolarsError:
        table = None
    if table is None or table.select(*PAIR, "source").null_count().sum_horizontal().item():
        raise file_error(path, None, "damaged; restore it from version control")
    return table
