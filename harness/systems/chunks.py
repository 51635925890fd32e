"""Documents into chunks, and a run of chunks back into a run of documents."""

import re
from collections.abc import Callable
from typing import Self

import polars as pl
from pydantic import Field, model_validator

from harness.core.run import Run
from harness.core.spec import Spec, config_error

_SENTENCE_END = re.compile(
    r"(?<=[.!?…])\s+|(?<=[.!?][\"'”’)])\s+|(?<=[\u3002\uff01\uff1f])|\n\s*\n"
)


class Chunking(Spec):
    sentences: int = Field(ge=1)
    overlap: int = Field(0, ge=0)
    """How many sentences a chunk shares with the one before it."""

    @model_validator(mode="after")
    def _advances(self) -> Self:
        if self.overlap >= self.sentences:
            raise config_error(f"overlap must be less than sentences ({self.sentences})", "overlap")
        return self

    def split(self, text: str) -> list[str]:
        """At least one chunk, so that an empty document is still a document."""
        sentences = [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]
        starts = range(0, max(len(sentences) - self.overlap, 1), self.sentences - self.overlap)
        return [" ".join(sentences[start : start + self.sentences]) for start in starts]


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
        """An id that the rule does not fit is a whole document's."""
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
