"""A run: what a system returned for each query, in order."""

from collections.abc import Collection, Mapping, Sequence, Sized
from dataclasses import fields, replace
from functools import cached_property

import numpy as np
import polars as pl

from harness.core.frozen import frozen
from harness.core.passages import PASSAGE_ID, with_spans
from harness.core.spans import MARK

HITS = pl.Schema({"query": pl.String(), "doc": pl.String(), "score": pl.Float64()})


@frozen(eq=False)
class Run:
    """A table of query, doc, score and rank.

    A query's rows are adjacent and in the order that is scored, with ranks from 1. Ids are the
    user's own strings; only files hold them escaped.
    """

    table: pl.DataFrame
    rank_conflicts: int = 0
    """In how many queries the file's own rank column contradicted its scores."""
    stated_ranks: pl.DataFrame | None = None
    """The file's rank column in those queries: query, doc and rank."""
    passages: pl.DataFrame | None = None
    """After `by_document`, the hits as they were returned: with a start and an end each."""
    tags: tuple[str, ...] = ()
    """The tags on the lines of its file, if that is a TREC run."""
    other_queries: frozenset[str] = frozenset()
    """The queries whose hits were not kept, because the key that it was read for lacks them."""

    @classmethod
    def in_order(cls, hits: pl.DataFrame) -> "Run":
        """Keep each query's hits in the order given, whatever their scores."""
        rank = pl.int_range(1, pl.len() + 1, dtype=pl.UInt32).over("query")
        return cls(hits.select(*HITS, rank=rank).sort("query", maintain_order=True))

    @classmethod
    def by_score(cls, hits: pl.DataFrame) -> "Run":
        """Order as trec_eval does: by score as float32, and ties by descending id."""
        return cls.in_order(hits.sort(pl.col("score").cast(pl.Float32), "doc", descending=True))

    @classmethod
    def of(cls, rankings: Mapping[str, Sequence[tuple[str, float]]]) -> "Run":
        """A run from each query's (doc, score) pairs, best first."""
        rows = [(query, doc, score) for query, hits in rankings.items() for doc, score in hits]
        return cls.in_order(pl.DataFrame(rows, schema=HITS, orient="row"))

    @cached_property
    def rows(self) -> dict[str, range]:
        """Where each query's hits are in the table."""
        starts = np.flatnonzero((self.table["rank"] == 1).to_numpy())
        bounds = [*starts.tolist(), self.table.height]
        queries = self.table["query"][starts].to_list()
        return dict(zip(queries, map(range, bounds, bounds[1:]), strict=True))

    @cached_property
    def queries(self) -> list[str]:
        return sorted(self.rows)

    @cached_property
    def all_queries(self) -> frozenset[str]:
        return self.other_queries.union(self.rows)

    @cached_property
    def names_passages(self) -> bool:
        """Whether the hits are passages. Only the first are read, to keep a large run quick."""
        return any(MARK in doc for doc in self.table["doc"][:1000].to_list())

    def by_document(self, bodies: Mapping[str, Sized] | None = None) -> "Run":
        """Each document in the place of its best passage. `bodies` tell where documents end."""
        hits = with_spans(self.table)
        if bodies is not None:
            lengths = {doc: len(bodies[doc]) for doc in hits["doc"].unique() if doc in bodies}
            length = pl.col("doc").replace_strict(lengths, default=None, return_dtype=pl.Int64)
            hits = hits.with_columns(end=pl.min_horizontal("end", length).fill_null(0))
        best = hits.unique(["query", "doc"], keep="first", maintain_order=True)
        passages = hits.with_columns(pl.col("start").fill_null(0))
        documents = Run.in_order(best) if hits["start"].count() else self
        return replace(documents, passages=passages, other_queries=self.other_queries)

    def as_returned(self) -> "Run":
        """The run of passages that `by_document` came from."""
        if self.passages is None:
            return self
        named = pl.when(pl.col("end").is_null()).then("doc").otherwise(PASSAGE_ID)
        return Run(self.passages.select("query", doc=named, score="score", rank="rank"))

    def on_queries(self, queries: Collection[str]) -> "Run":
        kept = pl.col("query").is_in(list(queries))
        passages = None if self.passages is None else self.passages.filter(kept)
        table, others = self.table.filter(kept), self.other_queries.intersection(queries)
        return replace(self.with_hits(table), passages=passages, other_queries=others)

    def with_hits(self, table: pl.DataFrame) -> "Run":
        return Run(table, *(getattr(self, field.name) for field in fields(Run)[1:]))

    def top(self, depth: int) -> "Run":
        return self.with_hits(self.table.filter(pl.col("rank") <= depth))

    def without_own_documents(self) -> "Run":
        """The run without the hits whose id is their query's."""
        others = self.table.filter(pl.col("query") != pl.col("doc"))
        return self.with_hits(Run.in_order(others).table)

    def ranking(self, query: str) -> list[str]:
        return self.table.filter(pl.col("query") == query)["doc"].to_list()
