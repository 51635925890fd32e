"""What runs would score if their unjudged results were graded: multiple imputation of the key.

Every measure is scored as usual on each completed key, so a result that one run adds also raises
the ideal ranking and the recall base of the others. Each draw's queries count as queries of their
own, so all the draws are scored at once.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from harness.core.arrays import Flags, Floats, Integers
from harness.core.frozen import frozen
from harness.core.key import Key
from harness.core.run import Run
from harness.core.subtopics import with_grades
from harness.data.keys.candidates import PAIR
from harness.scoring.array_measures import Formula, Hits, Tallies, formula_of
from harness.scoring.imputed_grades import ImputedGrades
from harness.scoring.measures import Measure
from harness.scoring.scored_run import ScoredRun
from harness.scoring.scorer import score

Scored = Mapping[ScoredRun, Floats | float]
"""For a mean, a row for each draw and a column for each of the key's queries. For any other
measure, the figure over all the draws."""

_NO_TALLIES = Tallies(*np.zeros((3, 0), np.int64))


@frozen(eq=False)
class Completions:
    """For runs that share a key, and one measure."""

    grades: ImputedGrades
    measure: Measure

    @property
    def key(self) -> Key:
        return self.grades.pool.key

    @property
    def slots(self) -> pl.DataFrame:
        """Each result that the measure reads: query, doc, rank and its run's number."""
        return self.grades.table(self.grades.results)

    @property
    def unjudged(self) -> pl.DataFrame:
        """Each unjudged pair with its best rank and the run that has it there, in a fixed order."""
        return self.grades.table(self.grades.unjudged).sort(PAIR)

    @property
    def graded(self) -> int:
        """How many of these runs' results were drawn at random and graded."""
        return len(self.grades.drawn.pair)

    @cached_property
    def left(self) -> int:
        """How many unjudged results those stand for."""
        return int(self.grades.sampled.sum())

    @cached_property
    def estimated(self) -> Scored | None:
        """The scores with the grades that the draw leads one to expect, if there is a draw."""
        return self._scored(self.grades.sampled) if self.left else None

    @cached_property
    def at_best(self) -> Scored | None:
        """The scores if the other unjudged results are as good as judged ones, if there are any."""
        sampled = self.grades.sampled
        return None if sampled.all() else self._scored(np.ones_like(sampled))

    def _scored(self, filled: Flags) -> Scored:
        formula = formula_of(self.measure) if self.grades.runs[0].scope is None else None
        filled = filled & self.grades.raised if formula else filled
        pairs, draws = self.grades.unjudged.pair[filled], self.grades.draws.compress(filled, 1)
        return self._by_formula(formula, pairs, draws) if formula else self._by_scorer(pairs, draws)

    def _by_formula(self, formula: Formula, pairs: Integers, draws: NDArray[np.uint8]) -> Scored:
        size, found = (len(draws), len(self.key.queries)), {}
        in_key = self._tallies(pairs, draws) if self.measure.needs != "returned" else _NO_TALLIES
        divisors = formula.divisors(in_key, self.measure, size[0] * size[1])
        # Each imputed pair has a column of gains, and the last is for all the other pairs.
        columns = np.full(len(self.grades.pool.pairs.ids), -1, np.int32)
        columns[pairs] = np.arange(len(pairs))
        gains = np.hstack([self._worth.take(draws), np.zeros((len(draws), 1), np.int32)])
        for run in self.grades.runs:
            sums = formula.sums(self._hits(run, columns, gains), size[0] * size[1])
            found[run] = (sums / divisors).reshape(size)
        return found

    def _gains(self, grades: Integers) -> Integers:
        grading = self.measure.grading(self.grades.runs[0].relevance_level)
        return np.asarray(np.multiply(*grading.apply(grades)))

    @cached_property
    def _worth(self) -> NDArray[np.int32]:
        """The gain of each grade on the scale."""
        return self._gains(self.grades.scale).astype(np.int32)

    def _tallies(self, pairs: Integers, draws: NDArray[np.uint8]) -> Tallies:
        """The relevant documents by gain: the key's own in every draw, and those imputed."""
        pool, queries, worth = self.grades.pool, len(self.key.queries), self._worth
        first = np.arange(len(draws))[:, None] * queries
        cells = (first + pool.pairs.query[pairs]) * len(worth) + draws
        added = np.bincount(cells.ravel(), minlength=first.size * queries * len(worth))
        query, place = np.divmod(np.arange(len(added)), len(worth))
        gain = np.append(np.tile(self._gains(pool.tallies.grade), len(draws)), worth[place])
        size = np.append(np.tile(pool.tallies.size, len(draws)), added)
        kept = (gain > 0) & (size > 0)
        return Tallies(np.append(first + pool.tallies.query, query)[kept], gain[kept], size[kept])

    def _hits(self, run: ScoredRun, columns: NDArray[np.int32], gains: NDArray[np.int32]) -> Hits:
        """The run's relevant results in every draw."""
        pool, queries = self.grades.pool, len(self.key.queries)
        pair, rank = self.grades.promising[run]
        query, known = pool.pairs.query[pair], self._gains(pool.pairs.grade[pair])
        if self.measure.stops_at_first:
            last = np.full(queries, self.grades.depth)
            np.minimum.at(last, query[known > 0], rank[known > 0])
            kept = np.flatnonzero(rank <= last[query])
            pair, rank, query, known = pair[kept], rank[kept], query[kept], known[kept]
        gain = gains.take(columns[pair], axis=1) + known.astype(np.int32)
        at = np.flatnonzero(gain > 0)
        cells = np.arange(0, len(gains) * queries, queries)[:, None] + query
        return Hits(cells.take(at), np.tile(rank, len(gains)).take(at), gain.take(at))

    def _by_scorer(self, pairs: Integers, draws: NDArray[np.uint8]) -> Scored:
        pool, runs = self.grades.pool, self.grades.runs

        def stacked(table: pl.DataFrame) -> pl.DataFrame:
            numbers = pl.DataFrame({"draw": [f"{n} " for n in range(len(draws))]})
            rows = numbers.join(table, how="cross", maintain_order="left_right")
            return rows.with_columns(query=pl.col("draw") + pl.col("query")).drop("draw")

        grades = pl.Series(self.grades.scale[draws].ravel(), dtype=pl.Int32)
        added = stacked(pool.pairs.ids[pairs]).with_columns(grade=grades)
        # Most measures see only relevant documents, and most documents are not.
        counts = pl.col("grade") >= int(not self.measure.sees_nonrelevant)
        table = pl.concat([stacked(pool.judged.filter(counts)), added.filter(counts)])
        queries = stacked(pl.DataFrame({"query": self.key.queries, "doc": ""}))
        empty = queries.join(table, "query", "anti").with_columns(grade=pl.lit(0, pl.Int32))
        key = with_grades(self.key, pl.concat([table, empty]), stacked)
        names, weights = queries["query"].to_list(), runs[0].weights
        weights = weights and {name: weights[name.partition(" ")[2]] for name in names}
        found: dict[ScoredRun, Floats | float] = {}
        for run in runs:
            pair, rank = self.grades.slots(run)
            top = pool.pairs.ids[pair].with_columns(score=0.0, rank=rank.astype(np.uint32))
            setting = run.relevance_level, run.scope, None, weights
            (result,) = score(Run(stacked(top)), key, [self.measure], *setting).by_measure.values()
            found[run] = result.value
            if result.per_query and self.measure.is_mean:
                found[run] = np.reshape([result.per_query[n] for n in names], (len(draws), -1))
        return found
