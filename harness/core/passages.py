"""The passages that a key judges: as its file states them, and where they stand."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import field

import polars as pl

from harness.core.frozen import frozen
from harness.core.spans import ID, MARK, Span

PLACES = pl.Schema(
    {
        "query": pl.String(),
        "group": pl.Int64(),
        "doc": pl.String(),
        "start": pl.Int64(),
        "end": pl.Int64(),
        "grade": pl.Int32(),
    }
)
PASSAGE_ID = pl.format(f"{{}}{MARK}{{}},{{}}", "doc", "start", "end")


@frozen
class Stated:
    """One judgment of a passage. It has a quotation, or a document and offsets, or all of them."""

    query: str
    quotation: str = ""
    doc: str = ""
    offsets: tuple[int, int] | None = None
    grade: int = 1
    place: int = field(default=0, compare=False)
    """The place of the judgment's row in its file, for messages."""

    @property
    def span(self) -> Span | None:
        return Span(self.doc, *self.offsets) if self.doc and self.offsets else None


@frozen
class Lost:
    """A stated passage that the documents do not hold, and what is most like it."""

    passage: Stated
    nearest: Span | None = None
    nearest_text: str = ""


@frozen(eq=False)
class Passages:
    table: pl.DataFrame
    """`PLACES`. Rows of a query that share a `group` above 0 are one passage in several places."""
    lost: tuple[Lost, ...] = ()
    stated: tuple[Stated, ...] = ()
    near: tuple[Stated, ...] = ()
    """Those that were placed at a text which is only nearly the same."""

    @classmethod
    def of(cls, places: Mapping[Stated, Sequence[Span]], lost: tuple[Lost, ...] = ()) -> "Passages":
        """The judged passages at these places, in one order however the judgments come."""
        judged = sorted({(p.query, tuple(sorted(spans)), -p.grade) for p, spans in places.items()})
        rows = [
            (query, number * (len(spans) > 1), *span, -grade)
            for number, (query, spans, grade) in enumerate(judged, 1)
            for span in spans
        ]
        table = pl.DataFrame(rows, PLACES, orient="row")
        table = table.unique(["query", "doc", "start", "end"], keep="first", maintain_order=True)
        return cls(table, lost, tuple(places))

    @property
    def emptied(self) -> set[str]:
        """The queries that have lost all their passages."""
        return {lost.passage.query for lost in self.lost}.difference(self.table["query"])

    def on_queries(self, queries: Collection[str]) -> "Passages":
        kept = set(queries)
        return Passages(
            self.table.filter(pl.col("query").is_in(list(kept))),
            tuple(lost for lost in self.lost if lost.passage.query in kept),
            tuple(passage for passage in self.stated if passage.query in kept),
            tuple(passage for passage in self.near if passage.query in kept),
        )


def with_spans(table: pl.DataFrame) -> pl.DataFrame:
    """The table with each passage's id split into doc, start and end. A document has no offsets."""
    parts = table["doc"].str.extract_groups(ID).struct.unnest()
    offsets = parts.select(pl.col("start", "end").cast(pl.Int64))
    return table.with_columns(parts["doc"].fill_null(table["doc"]), *offsets)
