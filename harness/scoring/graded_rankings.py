"""A query's ranking and judgments, reduced to what can change a figure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from harness.core.key import Key
from harness.scoring.measures import Measure

Tally = tuple[tuple[int, int], ...]
"""Grades from the best down, each with its number of documents."""


class GradedRanking(NamedTuple):
    """It holds no ids, so queries with equal outlines are scored once."""

    slots: tuple[int, ...]
    """The places, from 1, of the documents that count."""
    grades: tuple[int, ...]
    returned: int
    """The ranking's length, or its last slot where no measure counts what follows."""
    in_key: Tally
    """Empty where no measure looks beyond the returned documents."""


@dataclass(frozen=True)
class Grading:
    """How a measure reads grades."""

    lowest: int
    graded: bool = False
    keeps_nonrelevant: bool = False

    @classmethod
    def of(cls, measure: Measure, relevance_level: int) -> "Grading":
        lowest = measure.lowest_grade(relevance_level)
        return cls(lowest, measure.needs == "ideal", measure.traits.sees_nonrelevant)

    def apply(self, judgments: pl.LazyFrame) -> pl.LazyFrame:
        """Unless graded: 1 for relevant, 0 for not, and -1 for pooled but unjudged."""
        grade = pl.col("grade")
        if not self.keeps_nonrelevant:
            judgments = judgments.filter(grade >= self.lowest)
        if self.graded:
            return judgments
        binary = pl.when(grade >= self.lowest).then(1).otherwise(grade.clip(-1, 0))
        return judgments.with_columns(grade=binary)


@lru_cache(maxsize=8)
def tallies(key: Key, grading: Grading) -> Mapping[str, Tally]:
    """Each query's grades, counted. Cached, as one key usually scores many runs."""
    counted = grading.apply(key.table.lazy()).group_by("query", "grade").len()
    found: dict[str, Tally] = {}
    for query, grade, size in counted.sort("grade", descending=True).collect().iter_rows():
        found[query] = (*found.get(query, ()), (grade, size))
    return found


def graded_rankings(
    hits: pl.LazyFrame,
    measures: Sequence[Measure],
    in_key: Mapping[str, Tally],
    lengths: Mapping[str, int] | None,
) -> dict[str, GradedRanking]:
    """From hits (query, slot, grade), for the queries where one counts. The rest score zero."""
    if all(measure.needs == "returned" for measure in measures):
        in_key = {}
    sees_order = any(measure.sees_order for measure in measures)
    found = {}
    if all(measure.family == "RR" for measure in measures):
        hits = hits.group_by("query").agg(pl.min("slot"), pl.max("grade"))
    rows = hits.group_by("query").agg("slot", "grade").collect()
    for query, slots, grades in zip(*(column.to_list() for column in rows), strict=True):
        if max(grades) > 0:
            places = tuple(slots if sees_order else range(1, len(slots) + 1))
            returned = max(places) if lengths is None else lengths[query]
            found[query] = GradedRanking(places, tuple(grades), returned, in_key.get(query, ()))
    return found
