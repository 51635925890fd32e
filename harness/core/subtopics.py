"""A key of diversity judgments, which grade a document once for each subtopic of a query."""

from collections.abc import Callable, Mapping
from dataclasses import field, replace
from functools import cached_property
from hashlib import sha256

import polars as pl

from harness.core.frozen import frozen
from harness.core.key import Key

BY_SUBTOPIC = ("query", "subtopic", "doc", "grade")
UNKNOWN = "?"
"""The subtopic of a pair that harness had judged as a whole."""


@frozen(eq=False)
class SubtopicKey(Key):
    """`table` has each pair's best grade, and says which pairs count at all."""

    subtopics: pl.DataFrame = field(kw_only=True)
    """Every judgment, in the columns `BY_SUBTOPIC`."""

    @property
    def judgments(self) -> pl.DataFrame:
        """The judgments by subtopic of the pairs that count, sorted."""
        kept = self.subtopics.join(self.table, on=["query", "doc"], how="semi")
        return kept.select(BY_SUBTOPIC).sort(BY_SUBTOPIC)

    @cached_property
    def digest(self) -> str:
        """A published collection's subtopics cannot be edited, so its digest is its pairs'."""
        pairs = Key(self.table).digest
        rows = pairs + self.judgments.write_csv(quote_style="always")
        is_published = self.lineage.recorded and self.lineage.origin == "independent"
        return pairs if is_published else sha256(rows.encode()).hexdigest()


def with_grades(
    key: Key, table: pl.DataFrame, change: Callable[[pl.DataFrame], pl.DataFrame] | None = None
) -> Key:
    """A key with no lineage, to score other grades on. `change` is what was done to the ids."""
    if not isinstance(key, SubtopicKey):
        return Key(table)
    return SubtopicKey(table, subtopics=change(key.subtopics) if change else key.subtopics)


def renamed(key: Key, column: str, ids: Mapping[str, str]) -> Key:
    """The key with other ids for its queries or its documents."""
    new = pl.col(column).replace(ids)
    if isinstance(key, SubtopicKey):
        key = replace(key, subtopics=key.subtopics.with_columns(new))
    return replace(key, table=key.table.with_columns(new))
