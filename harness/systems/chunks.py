"""Documents into chunks, and a run of chunks back into a run of documents."""

import re
from collections.abc import Callable
from typing import Self

import polars as pl
from pydantic import Field, model_validator

from harness.core.run import Run
from harness.core.spec import Spec, mistake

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
            raise mistake(f"overlap must be less than sentences ({self.sentences})", "overlap")
        return self

    def split(self, text: str) -> list[str]:
        """At least one chunk, so that an empty document is still a document."""
        sentences = [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]
        starts = range(0, max(len(sentences) - self.overlap, 1), self.sentences - self.overlap)
        return [" ".join(sentences[start : start + self.sentences]) for start in starts]


def to_parents(run: Run, parent_of: Callable[[str], str]) -> Run:
    """Each document takes the place and score of its best chunk."""
    chunks = run.table["doc"].unique(maintain_order=True)
    parents = pl.Series([parent_of(chunk) for chunk in chunks], dtype=pl.String)
    hits = run.table.with_columns(pl.col("doc").replace(chunks, parents))
    return Run.in_order(hits.unique(["query", "doc"], keep="first", maintain_order=True))
