"""Grades for the unjudged results of some runs, drawn several times over."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from harness.core.arrays import Flags, Floats, Integers
from harness.core.frozen import frozen
from harness.core.key import FEWEST_GRADES
from harness.data.keys.candidates import PAIR
from harness.scoring.result_pool import UNJUDGED, ResultPool, Slots
from harness.scoring.scored_run import ScoredRun
from harness.stats import imputation

DRAWS, DRAWS_FOR_VARIANCE = 8, 40
MOST_GRADES = 12
"""On a finer scale, so many evenly spread grades are imputed."""


class Ranked(NamedTuple):
    """Pairs, each with a rank and the number of the run that has it there."""

    pair: Integers
    rank: Integers
    run: Integers


Results = TypeVar("Results", Slots, Ranked)


def _take(results: Results, rows: Integers) -> Results:
    return type(results)(*(column[rows] for column in results))


def _where(results: Results, kept: Flags) -> Results:
    return _take(results, np.flatnonzero(kept))


@frozen(eq=False)
class ImputedGrades:
    """For some runs of a pool. Measures that read as deep, and at the same level, share them."""

    pool: ResultPool
    runs: Sequence[ScoredRun]
    depth: int
    level: int

    def slots(self, run: ScoredRun) -> Slots:
        every = self.pool.slots[run]
        return _where(every, every.rank <= self.depth) if self.depth < self.pool.deepest else every

    @property
    def results(self) -> Ranked:
        pair, rank = zip(*map(self.slots, self.runs), strict=True)
        run = np.arange(len(pair)).repeat([*map(len, pair)])
        return Ranked(np.concatenate(pair), np.concatenate(rank), run)

    def table(self, ranked: Ranked) -> pl.DataFrame:
        """Their query, doc, rank and run."""
        return self.pool.pairs.ids[ranked.pair].with_columns(rank=ranked.rank, run=ranked.run)

    @cached_property
    def unjudged(self) -> Ranked:
        """Each unjudged pair at its best rank, in the pool's order."""
        return self._at_best_rank(self.pool.pairs.unjudged)

    @cached_property
    def drawn(self) -> Ranked:
        """The runs' results that were drawn at random and graded, in the order of their ids."""
        if self.pool.key.drawable is None:
            return Ranked(*np.zeros((3, 0), np.int64))
        found = self._at_best_rank(self.pool.pairs.drawn)
        order = self.pool.pairs.ids[found.pair].select(pl.arg_sort_by(PAIR)).to_series()
        return _take(found, order.to_numpy())

    @cached_property
    def sampled(self) -> Flags:
        """Which unjudged pairs the drawn ones stand for."""
        enough = len(self.drawn.pair) >= FEWEST_GRADES
        return (self.pool.pairs.stratum[self.unjudged.pair] >= 0) & enough

    @cached_property
    def scale(self) -> Integers:
        """The grades that can be imputed, from 0 up."""
        grades = np.array(sorted({0, self.level, *self.pool.tallies.grade.tolist()}))
        if len(grades) > MOST_GRADES:
            grades = grades[np.linspace(0, len(grades) - 1, MOST_GRADES).round().astype(int)]
        return grades

    @cached_property
    def draws(self) -> NDArray[np.uint8]:
        """A row for each draw, and a place on the scale for each unjudged pair."""
        odds, numbers = self._chances(self.unjudged), self.pool.random_numbers(self.unjudged.pair)
        if not self.sampled.any():
            return imputation.imputed(odds, numbers, np.arange(DRAWS) / DRAWS)
        # Class 0 is for the pairs that no draw stands for, which keep their expected odds.
        classes, draws = self._classes(self.unjudged) * self.sampled, DRAWS_FOR_VARIANCE
        ratios = np.ones((draws, classes.max() + 1, len(self.scale)))
        expected, of_drawn = self._chances(self.drawn), self._classes(self.drawn)
        given = self._on_scale(self.pool.pairs.grade[self.drawn.pair])
        for number in np.unique(classes[self.sampled]):
            alike = of_drawn == number
            ratios[:, number] = imputation.odds_ratios(expected[alike], given[alike], draws)
        steps = np.arange(draws)[:, None] / draws
        each = zip(ratios, steps, strict=True)
        return np.vstack([imputation.imputed(odds * r[classes], numbers, at) for r, at in each])

    @cached_property
    def raised(self) -> Flags:
        """Which unjudged pairs get more than grade 0 in some draw. Far down a ranking, few do."""
        return np.asarray(self.draws.any(axis=0))

    @cached_property
    def promising(self) -> dict[ScoredRun, Slots]:
        """Each run's results that have a grade above 0, in the key or in some draw."""
        graded = self.pool.pairs.grade > 0
        graded[self.unjudged.pair[self.raised]] = True
        return {run: _where(own := self.slots(run), graded[own.pair]) for run in self.runs}

    def _at_best_rank(self, wanted: Flags) -> Ranked:
        """The wanted pairs that are returned, each at its best rank in the first run with that."""
        pair, rank, run = _where(every := self.results, wanted[every.pair])
        runs = len(self.runs)
        places = (self.depth + 1) * runs
        codes = np.sort(pair * places + rank * runs + run)
        best = codes[np.flatnonzero(np.diff(codes // places, prepend=-1) > 0)]
        pair = best // places  # Several times quicker than `divmod`.
        rank = (place := best - pair * places) // runs
        return Ranked(pair, rank, place - rank * runs)

    def _on_scale(self, grades: Integers) -> Integers:
        return self.scale.searchsorted(grades, "right") - 1

    def _chances(self, ranked: Ranked) -> Floats:
        """As they were before the draw, whose grades would otherwise count twice."""
        pairs, tallies, drawn = self.pool.pairs, self.pool.tallies, self.drawn.pair
        in_key = np.zeros((len(self.pool.key.queries), len(self.scale)))
        np.add.at(in_key, (tallies.query, self._on_scale(tallies.grade)), tallies.size)
        np.add.at(in_key, (pairs.query[drawn], self._on_scale(pairs.grade[drawn])), -1)
        own = np.array([self._top_grades(run).reshape(in_key.shape) for run in self.runs], float)
        at_top = imputation.top_chances(own, imputation.shares(in_key))
        rows = ranked.run * len(in_key) + pairs.query[ranked.pair]
        return imputation.chances(np.concatenate(at_top).T.take(rows, axis=1).T, ranked.rank)

    def _top_grades(self, run: ScoredRun) -> Integers:
        """For each query in turn, how many of a run's judged top results have each grade."""
        pairs, every = self.pool.pairs, self.pool.slots[run]
        top = every.pair[every.rank <= min(self.depth, imputation.TOP)]
        top = top[(pairs.grade[top] != UNJUDGED) & ~pairs.drawn[top]]
        cells = pairs.query[top] * len(self.scale) + self._on_scale(pairs.grade[top])
        return np.bincount(cells, minlength=len(self.pool.key.queries) * len(self.scale))

    def _classes(self, ranked: Ranked) -> Integers:
        """Each drawable pair's class, from 1 up, within which the drawn ones stand for the rest.

        One run's results may be better than another's, and its top ones too. A slice that had a
        draw of its own has more than its share of the drawn pairs.
        """
        strata, is_low = self.pool.pairs.stratum[ranked.pair], ranked.rank > imputation.TOP
        return np.asarray(1 + 2 * (strata * len(self.runs) + ranked.run) + is_low)
