"""What the grades that nobody gave may do to a figure, or to a difference."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import field
from typing import NamedTuple, TypeVar, cast

import numpy as np

from harness.assess.checks.inference.family import is_reference
from harness.assess.checks.judged import reads_relevance, shows_unjudged
from harness.assess.fairness import unfair
from harness.assess.result import Result
from harness.core.arrays import Floats
from harness.core.frozen import frozen
from harness.core.key import Key
from harness.scoring.completed import Completions, Scored
from harness.scoring.imputed_grades import ImputedGrades
from harness.scoring.measures import Measure
from harness.scoring.query_fields import Slice
from harness.scoring.result_pool import ResultPool
from harness.scoring.scored_run import ScoredRun
from harness.stats.estimate import Doubt, critical
from harness.stats.paired import differences

MISFIT = 1.2
"""The variance is raised by this much, since real grades follow no model of them exactly."""
BETTER_BY = 0.5
"""A gate allows for unjudged results that add this much more than judged ones would."""

T = TypeVar("T")


class Part(NamedTuple):
    """One doubt of an estimate, with what it does to each query."""

    doubt: Doubt
    offsets: Floats | None = None
    """The doubt's range by query, as in a `Sample`. Without them it moves every query alike."""
    shift: Floats | float = 0.0
    """How far each query's value is thought to be from the one that was scored."""


@frozen(eq=False)
class Unjudged:
    """The completed keys that a report's estimates share."""

    rows: Sequence[Result] = ()
    """Those that may be compared. Their results are matched with a key all at once."""
    together: bool = False
    """Whether they are also imputed all at once, since every pair of them is compared."""
    made: dict[object, object] = field(default_factory=dict)
    """Each piece of work, by all that it follows from."""
    _peers: dict[ScoredRun, tuple[ScoredRun, ...]] = field(default_factory=dict)

    def completions(self, rows: Sequence[Result], measure: Measure) -> Completions | None:
        """None where the key does not say that an unlisted result is unjudged."""
        scored = [row.scored for row in rows if row.scored]
        if len(scored) < len(rows) or not reads_relevance(measure) or measure.reads_passages:
            return None
        key = next((run.key for run in scored if shows_unjudged(run.key)), None)
        if key is None or is_reference(key):
            return None
        if scored[0] not in self._peers:
            self._peers[scored[0]] = _runs(row for row in self.rows if not unfair(rows[0], row))
        peers = self._peers[scored[0]]
        runs = peers if self.together and peers else _runs(rows)
        # Grades drawn on other queries say nothing of a slice, and only a mean splits by query.
        slice_ = rows[0].slice if key.drawable is not None or not measure.is_mean else None

        def completed() -> Completions:
            pool = self._pool(peers if set(runs) <= set(peers) else runs, key, measure, slice_)
            depth = min(measure.depth or pool.deepest, pool.deepest)
            asked = pool, runs, depth, measure.lowest_grade(runs[0].relevance_level)
            return Completions(self._once(asked, lambda: ImputedGrades(*asked)), measure)

        return self._once((runs, measure, slice_), completed)

    def _pool(
        self, runs: Sequence[ScoredRun], key: Key, measure: Measure, slice_: Slice | None
    ) -> ResultPool:
        """One pool serves all the runs' measures, so it is as deep as any of them reads."""
        depths = [m.depth or 0 for m in (measure, *runs[0].measures) if reads_relevance(m)]
        depth = max(depths) if all(depths) else None

        def pooled() -> ResultPool:
            own = key.on_queries(runs[0].slices[slice_]) if slice_ else key
            return ResultPool(runs, own, depth)

        return self._once((frozenset(runs), key, depth, slice_), pooled)

    def _once(self, asked: object, make: Callable[[], T]) -> T:
        if asked not in self.made:
            self.made[asked] = make()
        return cast(T, self.made[asked])


def _runs(rows: Iterable[Result]) -> tuple[ScoredRun, ...]:
    return tuple(each for row in rows if row.scored for each in row.scored.each_run)


def unjudged_parts(
    completions: Completions, rows: Sequence[Result], queries: Sequence[str], shares: Floats
) -> Iterator[Part]:
    """The doubts of the last row's figure, less the first's if there are two.

    Where a random few of the unjudged results have been graded, the rest have an estimate and a
    variance. Otherwise they have a range: from worthless to as good as the judged ones.
    """
    centre = np.zeros((1, len(queries)))
    if completions.estimated:
        centre = _moves(completions, completions.estimated, rows, queries)
        variance = MISFIT * (1 + 1 / len(centre)) * float(np.var(centre @ shares))
        doubt = Doubt("grades", variance, min(len(centre), completions.graded) - 1)
        yield Part(doubt, shift=centre.mean(axis=0))
    if completions.at_best:
        moves = differences(_moves(completions, completions.at_best, rows, queries), centre)
        # A verdict's queries hold the scatter of the grades. A gate needs a margin for it.
        usual, luck = moves.mean(axis=0), critical(np.inf) * (moves.var(axis=0) @ shares**2) ** 0.5
        margin = luck + BETTER_BY * np.abs(moves).mean(axis=0) @ shares
        low = max(usual @ shares - margin, moves.min(axis=0) @ shares)
        high = min(usual @ shares + margin, moves.max(axis=0) @ shares)
        # A figure by itself stands as trec_eval's, so unjudged results can only raise it.
        doubt = Doubt("unjudged", below=max(-low, 0) * (len(rows) > 1), above=max(high, 0))
        yield Part(doubt, np.outer([usual @ shares < 0, usual @ shares > 0], usual))


def _moves(
    completions: Completions, found: Scored, rows: Sequence[Result], queries: Sequence[str]
) -> Floats:
    """How far each draw moves each query. A figure that is not their mean moves them all alike."""
    name, moves = completions.measure.name, []
    columns = [bisect_left(completions.key.queries, query) for query in queries]
    for row in rows:
        assert row.scored
        each = []
        for run in row.scored.each_run:
            plain, value = run.uncorrected.by_measure[name].per_query or {}, found[run]
            if isinstance(value, np.ndarray):
                each.append(value[:, columns] - [plain[query] for query in queries])
            else:
                each.append(np.full((1, len(queries)), value - (row.figures[name].value or 0)))
        moves.append(np.mean(each, axis=0))
    return differences(moves[-1], moves[0] if len(rows) > 1 else 0)
