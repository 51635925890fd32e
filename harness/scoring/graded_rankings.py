"""A query's ranking and judgments, reduced to what can change a figure."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from harness.core.arrays import Integers
from harness.core.frozen import frozen
from harness.core.key import Key

Tally = tuple[tuple[int, int], ...]
"""Grades from the best down, each with its number of documents."""


class GradedRanking(NamedTuple):
    """A ranking as grades alone. It holds no ids, so queries with equal ones are scored once."""

    slots: tuple[int, ...]
    """The places, from 1, of the documents that count."""
    grades: tuple[int, ...]
    returned: int
    """The ranking's length, or its last slot where no measure `counts_returned`."""
    in_key: Tally
    """The key's grades for the query; empty if no measure looks beyond the returned documents."""

    @property
    def hits(self) -> Iterator[tuple[int, int]]:
        """Each slot with its grade, from the top."""
        return zip(self.slots, self.grades, strict=True)

    @property
    def relevant(self) -> int:
        """How many relevant documents the key holds."""
        return sum(size for grade, size in self.in_key if grade > 0)


@frozen
class Grading:
    """How a measure reads grades."""

    lowest: int
    graded: bool = False
    keeps_nonrelevant: bool = False
    gains: tuple[tuple[int, int], ...] = ()
    """The grades that are read as another."""

    def apply(self, grades: Integers) -> tuple[NDArray[np.bool_], Integers]:
        """Which of them count, and as what.

        Unless graded: 1 for relevant, 0 for not, and -1 for pooled but unjudged.
        """
        if self.gains:
            read = [grades == grade for grade, _ in self.gains]
            grades = np.select(read, [np.int64(gain) for _, gain in self.gains], grades)
        relevant = grades >= self.lowest
        if not self.graded:
            grades = np.where(relevant, 1, np.maximum(np.minimum(grades, 0), -1))
        return relevant | self.keeps_nonrelevant, grades

    def gain(self, grade: int) -> int:
        """What one grade is worth."""
        if grade < self.lowest:
            return 0
        return dict(self.gains).get(grade, grade) if self.graded else 1


@lru_cache(maxsize=8)
def tallies(key: Key, grading: Grading) -> Mapping[str, Tally]:
    """Each query's grades, counted. Cached, as one key usually scores many runs."""
    counted = _counted(key)
    counts, grades = grading.apply(counted["grade"].to_numpy())
    sizes = Counter[tuple[int, str]]()
    rows = zip(grades.tolist(), counted["query"].to_list(), counted["len"].to_list(), strict=True)
    for grade, query, size in compress(rows, counts.tolist()):
        sizes[grade, query] += size
    found: dict[str, Tally] = {}
    for (grade, query), size in sorted(sizes.items(), key=lambda item: -item[0][0]):
        found[query] = (*found.get(query, ()), (grade, size))
    return found


@lru_cache(maxsize=4)
def _counted(key: Key) -> pl.DataFrame:
    return key.table.group_by("query", "grade").len()
