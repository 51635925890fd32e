"""A key: relevance judgments, and where they came from."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import field, replace
from functools import cached_property
from hashlib import sha256
from typing import Literal

import polars as pl

from harness.core.errors import HarnessError, nearest
from harness.core.frozen import frozen
from harness.core.passages import Passages

Origin = Literal["unknown", "independent", "candidates", "pool", "sample", "generated"]
Extensible = Literal["unknown", "independent", "generated"]
"""The origins of a key that becomes a pool when results are added to it."""
DECLARABLE: tuple[Origin, ...] = ("independent", "candidates")
"""The origins that take one word to declare."""
JUDGMENTS = pl.Schema({"query": pl.String(), "doc": pl.String(), "grade": pl.Int32()})
CHECKED = pl.Schema(
    {
        "query": pl.String(),
        "doc": pl.String(),
        "model": pl.Int32(),
        "chance": pl.Float64(),
        "drawn": pl.Boolean(),
        "grade": pl.Int32(),
    }
)
"""A pair with the model's grade, its chance of being drawn, and the grade that counts as true."""
EXCLUDED = -999_999
"""The grade of a document that is taken out of its query's ranking before that is scored."""
KNOWN = (pl.col("chance") == 1) & ~pl.col("drawn")
"""The pairs of a check that were never the model's to grade."""
FEWEST_GRADES, FEWEST_QUERIES = 10, 5
"""A smaller draw, of single pairs or of whole queries, corrects nothing."""


def declarable(word: str) -> Origin:
    if word not in DECLARABLE:
        raise HarnessError(f"unknown lineage '{word}'; {nearest(word, DECLARABLE)}")
    return word


@frozen
class Contributor:
    """A system whose top `depth` went into a key's candidates."""

    name: str
    depth: int
    copy_of: str | None = None
    """An earlier contributor whose candidates were nearly the same as this one's."""
    parts: tuple[str, ...] = ()
    """The systems that it fuses or reranks, at any remove."""


@frozen
class Assessor:
    """Who or what gave grades."""

    kind: Literal["person", "rule", "function", "model", "key"]
    name: str
    """A person's name, a model's name, `module:function`, a key's name, or a rule's digest."""
    pool: tuple[Contributor, ...] = ()
    """For grades copied from a pooled key: the systems whose results that key had judged."""


BY_HAND = Assessor("person", "(an edit of the key file)")
CLICKS = Assessor("model", "clicks")
"""The click model behind a key from a search log. A person checks it like any other model."""


@frozen
class Lineage:
    """Where a key's candidates came from, and who judged them."""

    origin: Origin = "unknown"
    contributors: tuple[Contributor, ...] = ()
    extends: Extensible | None = None
    """The origin of an earlier key that this pool was added to."""
    assessors: tuple[Assessor, ...] = ()
    declared: bool = False
    """The user said so; harness did not build the key."""
    open_pairs: int = 0
    """Candidates that still wait for a grade."""
    dropped_queries: tuple[str, ...] = ()
    """Queries left out of the key because nothing relevant was found for them."""

    @property
    def recorded(self) -> bool:
        """Whether harness built the key, or knows it as a published collection's."""
        return self.origin != "unknown" and not self.declared

    @property
    def depth(self) -> int:
        """How far down its deepest contributor was pooled; 1 if it has none."""
        return max((contributor.depth for contributor in self.contributors), default=1)

    @property
    def models(self) -> tuple[str, ...]:
        """The language models that graded some of its pairs, which a person can check."""
        if self.origin == "generated":
            return ()
        return tuple(assessor.name for assessor in self.assessors if assessor.kind == "model")

    def with_declaration(
        self, origin: Origin, contributors: Iterable[Contributor] = ()
    ) -> "Lineage":
        """A user's word on where the key came from. It does not overrule what harness recorded."""
        if self.recorded or self.origin == "sample":
            return self
        return replace(
            self, origin=origin, contributors=tuple(contributors), extends=None, declared=True
        )


@frozen(eq=False)
class Check:
    """A person's grades for a random part of the pairs that a model was given."""

    table: pl.DataFrame
    """Every candidate. One that needed no check has its grade and a chance of 1, undrawn."""
    models: tuple[str, ...]
    asked: int
    """How many pairs the person was given, which is more than are drawn if they stopped early."""
    waiting: int
    """Those of them with no grade yet."""

    queries: tuple[str, ...] = ()
    """Those that were drawn whole, and graded. The table's chances are those of single pairs."""
    undrawable: int = 0
    """How many of the model's pairs came after the last draw."""

    @cached_property
    def _drawn(self) -> pl.Series:
        whole = pl.col("query").is_in(self.queries) & ~KNOWN
        return self.table.filter(pl.col("drawn") | whole)["grade"]

    @property
    def graded(self) -> int:
        return self._drawn.count()

    @cached_property
    def by_pairs(self) -> bool:
        """Whether single pairs correct the sums of grades."""
        return self.table.filter("drawn")["grade"].count() >= FEWEST_GRADES

    @property
    def by_queries(self) -> bool:
        """Whether whole queries correct every mean."""
        return len(self.queries) >= FEWEST_QUERIES

    @property
    def corrects(self) -> bool:
        return self.by_pairs or self.by_queries

    @property
    def skipped(self) -> int:
        return self._drawn.null_count()

    def without(self, pairs: pl.DataFrame) -> "Check":
        """The check with these pairs counting for no run, though they tell how the model errs."""
        nameless = self.table.join(pairs, on=["query", "doc"], how="semi").with_columns(doc=None)
        others = self.table.join(pairs, on=["query", "doc"], how="anti")
        return replace(self, table=pl.concat([others, nameless], how="vertical_relaxed"))

    @cached_property
    def digest(self) -> str:
        rows = self.table.sort("query", "doc").write_csv(float_precision=9)
        return sha256("\n".join([rows, *self.queries]).encode()).hexdigest()


@frozen(eq=False)
class Key:
    """A table of query, doc and grade, one row a pair. A negative grade means unjudged."""

    table: pl.DataFrame
    lineage: Lineage = field(default_factory=Lineage)
    sample: pl.DataFrame | None = None
    """For a sampled key, every pair drawn: query, doc, stratum, and that stratum's size."""
    notes: tuple[str, ...] = ()
    """What harness chose in reading it, such as the grades that words stand for."""
    check: Check | None = None
    """It stays whole on fewer queries, since every grade in it tells how the model errs."""
    passages: Passages | None = None
    """For a key of passages. `table` then grades each document by its best passage."""
    drawable: pl.DataFrame | None = None
    """Unjudged results that `settle` drew from: query, doc, whether `drawn`, and `stratum`.

    Pairs share a stratum if the same slices' draws could take them.
    """
    implied: pl.DataFrame | None = None
    """For a pool that lists only relevant documents: the other pairs that it evidently judged."""
    written_ids: Mapping[str, str] = field(default_factory=dict)
    """Each query's id in the key's file, where the dataset numbers them in another way."""

    @classmethod
    def of_passages(cls, passages: Passages) -> "Key":
        table = passages.table.group_by("query", "doc", maintain_order=True).agg(pl.max("grade"))
        return cls(table, passages=passages)

    @classmethod
    def of(cls, grades: Mapping[str, Mapping[str, int]], lineage: Lineage | None = None) -> "Key":
        rows = [(query, *judgment) for query, docs in grades.items() for judgment in docs.items()]
        return cls(pl.DataFrame(rows, schema=JUDGMENTS, orient="row"), lineage or Lineage())

    def on_queries(self, queries: Collection[str]) -> "Key":
        kept = pl.col("query").is_in(list(queries))
        sample = None if self.sample is None else self.sample.filter(kept)
        passages = self.passages and self.passages.on_queries(queries)
        implied = None if self.implied is None else self.implied.filter(kept)
        return replace(
            self, table=self.table.filter(kept), sample=sample, implied=implied, passages=passages
        )

    @property
    def before_settling(self) -> pl.DataFrame:
        """The judgments without those that `settle` drew, which say nothing of the key's origin."""
        if self.drawable is None:
            return self.table
        return self.table.join(self.drawable, ["query", "doc"], "anti")

    @property
    def check_digest(self) -> str | None:
        """A digest of the check, if it corrects the figures."""
        return self.check.digest if self.check and self.check.corrects else None

    @cached_property
    def queries(self) -> list[str]:
        return sorted(self.table["query"].unique())

    @cached_property
    def digest(self) -> str:
        """A digest of the judgments alone, in any order and from any file format."""
        rows = self.table.select(*JUDGMENTS).sort("query", "doc")
        if self.passages:
            rows = self.passages.table.sort("query", "doc", "start", "end")
        return sha256(rows.write_csv(quote_style="always").encode()).hexdigest()
