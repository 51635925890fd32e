"""A query's ranking and judgments, reduced to what can change a figure."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from harness.core.key import Key

Tally = tuple[tuple[int, int], ...]
"""Grades from the best down, each with its number of documents."""


class GradedRanking(NamedTuple):
    """It holds no ids, so queries with equal ones are scored once."""

    slots: tuple[int, ...]
    """The places, from 1, of the documents that count."""
    grades: tuple[int, ...]
    returned: int
    """The ranking's length, or its last slot where no measure `counts_returned`."""
    in_key: Tally
    """Empty where no measure looks beyond the returned documents."""

    @property
    def hits(self) -> Iterator[tuple[int, int]]:
        """Each slot with its grade, from the top."""
        return zip(self.slots, self.grades, strict=True)

    @property
    def relevant(self) -> int:
        """How many relevant documents the key holds."""
        return sum(size for grade, size in self.in_key if grade > 0)


@dataclass(frozen=True)
class Grading:
    """How a measure reads grades."""

    lowest: int
    graded: bool = False
    keeps_nonrelevant: bool = False
    gains: tuple[tuple[int, int], ...] = ()
    """The grades that are read as another."""

    def apply(self, judgments: pl.LazyFrame) -> pl.LazyFrame:
        """Unless graded: 1 for relevant, 0 for not, and -1 for pooled but unjudged."""
        grade = pl.col("grade")
        if self.gains:
            judgments = judgments.with_columns(grade.replace(dict(self.gains)))
        if not self.keeps_nonrelevant:
            judgments = judgments.filter(grade >= self.lowest)
        if self.graded:
            return judgments
        binary = pl.when(grade >= self.lowest).then(1).otherwise(grade.clip(-1, 0))
        return judgments.with_columns(grade=binary)

    def gain(self, grade: int) -> int:
        """What one grade is worth."""
        if grade < self.lowest:
            return 0
        return dict(self.gains).get(grade, grade) if self.graded else 1


@lru_cache(maxsize=8)
def tallies(key: Key, grading: Grading) -> Mapping[str, Tally]:
    """Each query's grades, counted. Cached, as one key usually scores many runs."""
    counted = grading.apply(key.table.lazy()).group_by("query", "grade").len()
    found: dict[str, Tally] = {}
    for query, grade, size in counted.sort("grade", descending=True).collect().iter_rows():
        found[query] = (*found.get(query, ()), (grade, size))
    return found
