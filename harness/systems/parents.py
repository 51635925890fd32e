"""A run of chunks that have ids of their own, back into a run of documents."""

import re
from collections.abc import Callable
from typing import Self

import polars as pl
from pydantic import Field, model_validator

from harness.core.run import Run
from harness.core.spans import Span
from harness.core.spec import Spec, config_error


class Parent(Spec):
    """How a chunk's id gives the id of its document."""

    separator: str | None = Field(None, min_length=1)
    """The document's id is what stands before the last one."""
    pattern: str | None = None
    """The document's id is the first group of this regular expression."""

    @model_validator(mode="after")
    def _one_usable_rule(self) -> Self:
        if (self.separator is None) == (self.pattern is None):
            raise config_error("give either a separator or a pattern, such as {separator: '#'}")
        try:
            if self.pattern is not None and not re.compile(self.pattern).groups:
                raise config_error(
                    "the pattern needs a (group) around the document's id", "pattern"
                )
        except re.error as error:
            raise config_error(f"not a regular expression: {error}", "pattern") from error
        return self

    def of(self, chunk: str) -> str:
        """An id that the rule does not fit is a whole document's. A passage keeps its span."""
        if span := Span.named(chunk):
            return span._replace(doc=self.of(span.doc)).id
        if self.separator:
            return chunk.rpartition(self.separator)[0] or chunk
        found = re.search(self.pattern or "", chunk)
        return (found and found[1]) or chunk


def to_parents(run: Run, parent_of: Callable[[str], str]) -> Run:
    """Each document takes the place and score of its best chunk."""
    chunks = run.table["doc"].unique(maintain_order=True)
    parents = pl.Series([parent_of(chunk) for chunk in chunks], dtype=pl.String)
    hits = run.table.with_columns(pl.col("doc").replace(chunks, parents))
    return Run.in_order(hits.unique(["query", "doc"], keep="first", maintain_order=True))
