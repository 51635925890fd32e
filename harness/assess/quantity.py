"""What a verdict or a gate is about: a row's figure, or its difference from a baseline's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from harness.assess.checks.judged import is_published, once_per_run, reads_relevance
from harness.assess.clusters import clusters
from harness.assess.report import ComparisonOptions
from harness.assess.result import Result
from harness.assess.unjudged import Part, Unjudged, unjudged_parts
from harness.core.arrays import Floats
from harness.core.frozen import frozen
from harness.scoring.completed import Completions
from harness.scoring.corrected_sums import nearest_sum
from harness.scoring.corrections import Correction, can_correct_mean, shares_of
from harness.scoring.measures import Measure, parse_measure
from harness.scoring.sampled import difference_interval
from harness.scoring.scored_run import ScoredRun
from harness.stats.estimate import Doubt, Estimate, Source, critical
from harness.stats.paired import Sample, differences

Ends = Mapping[str, tuple[float, float]]
"""The least and the most that each of some queries could score."""


class Checked(NamedTuple):
    """How a check corrects a quantity's rows, on its measure or on the one most like it."""

    measure: Measure
    ours: Correction
    theirs: Correction | None


@frozen(eq=False)
class Quantity:
    """Its figures are not withheld, and its rows may be set against each other."""

    row: Result
    name: str
    baseline: Result | None = None
    options: ComparisonOptions = field(default_factory=ComparisonOptions)
    unjudged: Unjudged = field(default_factory=Unjudged)
    family: Sequence[Result] = ()
    """All the rows that are set against this baseline. Their number adjusts each one's p."""

    @cached_property
    def measure(self) -> Measure:
        return parse_measure(self.name)

    @property
    def signed(self) -> list[tuple[int, Result]]:
        return [(-1, self.baseline), (1, self.row)] if self.baseline else [(1, self.row)]

    @cached_property
    def runs(self) -> list[ScoredRun]:
        """The runs of its rows, with the baseline's first."""
        return [row.scored for _, row in self.signed if row.scored]

    @cached_property
    def queries(self) -> list[str]:
        """Those that count. One that weighs nothing takes no part."""
        row, weights = self.row, self.row.weights
        every = row.figures[self.name].per_query or (row.scored.key.queries if row.scored else ())
        within = set(row.scored.slices[row.slice] if row.scored and row.slice else every)
        return sorted(q for q in every if q in within and (weights is None or weights[q]))

    @cached_property
    def by_query(self) -> Sample | None:
        """Each query's value, or the best guess at it. None unless the quantity is their mean."""
        values = [(sign, row.figures[self.name].per_query or {}) for sign, row in self.signed]
        same_queries = values[0][1].keys() == values[-1][1].keys()
        if not (self.measure.is_mean and values[0][1] and same_queries):
            return None
        total = np.sum([sign * self._array(each) for sign, each in values], axis=0)
        return Sample(
            differences(total, -self._shift), self._array(w) if (w := self.row.weights) else None
        )

    @property
    def is_corrected(self) -> bool:
        return bool(self.runs) and self.name in self.runs[0].corrected

    @cached_property
    def estimate(self) -> Estimate:
        ends: dict[Source, list[Ends | None]] = {"ties": self._ties(), "missing": self._missing()}
        ranges = [
            self._range(why, each) for why, each in ends.items() if each.count({}) < len(each)
        ]
        found = [*ranges, *self._drawn(), *self._repeated(), *self._imputed]
        parts = [part for part in found if part.doubt.width]
        doubts = tuple(part.doubt for part in parts)
        if (sample := self.by_query) is None or not self.baseline:
            return Estimate(self._value + float(self._shift @ self._array(self.shares)), doubts)
        if self.is_corrected:
            before, after = (self._array(run.corrected[self.name].residuals) for run in self.runs)
            sample = replace(sample, values=sample.values + after - before)
        if parts:
            alike = np.ones(len(self.queries))
            each = (np.outer([-d.below, d.above], alike) if o is None else o for d, o, _ in parts)
            sample = replace(sample, offsets=np.sum(list(each), axis=0))
        if groups := clusters(self.row.scored, self.options.cluster_by):
            numbers: dict[object, int] = {}
            labels = (groups.get(query, (query,)) for query in self.queries)
            sample = sample.grouped(np.array([numbers.setdefault(x, len(numbers)) for x in labels]))
        return Estimate(sample.mean, doubts, (sample,))

    @property
    def on_these_queries(self) -> Estimate:
        """The estimate as a gate reads it. While a check is awaited, the figure may be anything."""
        if not (self.options.awaits_check and is_unchecked(self.row, self.measure)):
            return self.estimate.given_queries()
        figures = (row.figures[self.name].value or 0 for _, row in self.signed)
        top = min(self.measure.highest, max(1, *(2 * figure for figure in figures)))
        below = self._value + (top if self.baseline else 0)
        return Estimate(self._value, (Doubt("model", below=below, above=top - self._value),))

    @cached_property
    def checked(self) -> Checked | None:
        """On a checked key: the measure itself, or the one most like it that the check corrects."""
        check = self.runs[0].key.check if self.runs else None
        if not (check and check.corrects and reads_relevance(self.measure)):
            return None
        measure = self.measure if self.is_corrected else nearest_sum(self.measure)
        *theirs, ours = (_scored_by(run, measure).corrected[measure.name] for run in self.runs)
        return Checked(measure, ours, next(iter(theirs), None))

    @cached_property
    def shares(self) -> Mapping[str, float]:
        return shares_of(self.queries, self.row.weights)

    @cached_property
    def completions(self) -> Completions | None:
        """None where the key is taken as complete, as a published one is for a figure by itself."""
        published = not self.baseline and self.runs and is_published(self.runs[0].key)
        if published or self.options.unjudged == "zero":
            return None
        return self.unjudged.completions([row for _, row in self.signed], self.measure)

    @property
    def sampled(self) -> str | None:
        """A clause on the random grades that stand for the unjudged results, if any do."""
        if not (self.completions and (left := self.completions.left)):
            return None
        return f"{self.completions.graded:,} random grades stand for {left:,} unjudged results"

    @property
    def _value(self) -> float:
        """The figure, or the difference of the figures, as they are printed."""
        return sum(sign * (row.figures[self.name].value or 0) for sign, row in self.signed)

    @cached_property
    def _imputed(self) -> list[Part]:
        if not self.completions:
            return []
        rows, shares = [row for _, row in self.signed], self._array(self.shares)
        return list(unjudged_parts(self.completions, rows, self.queries, shares))

    @cached_property
    def _shift(self) -> Floats:
        return np.zeros(len(self.queries)) + sum(part.shift for part in self._imputed)

    def _array(self, values: Mapping[str, float]) -> Floats:
        return np.array([values[query] for query in self.queries], dtype=np.float64)

    def _ties(self) -> list[Ends | None]:
        ranges = [row.figures[self.name].tie_range for _, row in self.signed]
        ends = [dict(each.per_query) if each else {} for each in ranges]
        if self.baseline and self.by_query:
            # Two runs that tie in the same way would have their ties broken in the same way.
            for query, moved in zip(self.queries, self.by_query.values, strict=True):
                if not moved and query in ends[0] and ends[0][query] == ends[1].get(query):
                    del ends[0][query], ends[1][query]
        return [
            None if each and not each.per_query else own
            for each, own in zip(ranges, ends, strict=True)
        ]

    def _missing(self) -> list[Ends | None]:
        """A run file that lacks a query may never have been asked it, and could score anything."""
        lacking = [_lacking(row).intersection(self.queries) for _, row in self.signed]
        if not (any(lacking) and reads_relevance(self.measure)):
            return []
        seen = (row.figures[self.name].per_query or {} for _, row in self.signed)
        best = min(self.measure.highest, max(max(each.values(), default=1) for each in seen) * 2)
        shared = lacking[0] & lacking[1] if self.baseline else set()
        return [dict.fromkeys(own - shared, (0.0, max(best, 1))) for own in lacking]

    def _range(self, source: Source, ends: list[Ends | None]) -> Part:
        """From each row's ends. None stands for a tie range that is not known by query."""
        total, offsets = np.zeros(2), np.zeros((2, len(self.queries)))
        for (sign, row), own in zip(self.signed, ends, strict=False):
            figure = row.figures[self.name]
            if own is None:
                assert figure.tie_range and figure.value is not None
                total += (
                    sign
                    * (np.array([figure.tie_range.low, figure.tie_range.high]) - figure.value)[
                        ::sign
                    ]
                )
            elif own and figure.per_query:
                now = {query: figure.per_query[query] for query in self.queries}
                moved = [{q: own[q][end] if q in own else now[q] for q in now} for end in (0, 1)]
                means = np.array([self.measure.mean(each, row.weights) for each in moved])
                total += sign * (means - self.measure.mean(now, row.weights))[::sign]
                offsets += sign * (np.array([*map(self._array, moved)]) - self._array(now))[::sign]
            elif own:
                total += sign * np.array([0, len(own) / len(self.queries)])[::sign]
        return Part(Doubt(source, below=-total[0], above=total[1]), offsets)

    def _drawn(self) -> Iterator[Part]:
        """The doubt of which pairs were drawn for grading, in a check or in a sample."""
        figures = [row.figures[self.name] for _, row in self.signed]
        if checked := self.checked:
            doubt = checked.ours.doubt(self.shares, checked.theirs)
            yield Part(doubt if self.is_corrected else self._carried_over(doubt, checked.measure))
        elif any(figure.interval for figure in figures) and self.runs[0].key.sample is not None:
            below, above = self._margins()
            even = min(below, above)
            variance = (even / critical(np.inf)) ** 2
            yield Part(Doubt("grades", variance, below=below - even, above=above - even))

    def _repeated(self) -> Iterator[Part]:
        """The doubt of which runs of a random system were seen. Runs tie with themselves."""
        random = [run for run in self.runs if run.repeats]
        within = (run.on_queries(self.queries) if self.row.slice else run for run in random)
        each = [run.repeated(self.name) for run in within]
        if len(each) < 2 or each[0] != each[1]:
            yield from (Part(repeated.doubt) for repeated in each)

    def _carried_over(self, doubt: Doubt, like: Measure) -> Doubt:
        """A measure that the check cannot correct may be as far off as the like one that it can."""
        shift, size, own_size = 0.0, 0.0, 0.0
        for (sign, row), run in zip(self.signed, self.runs, strict=True):
            scored = _scored_by(run, like)
            values = (
                s.by_measure[like.name].per_query or {} for s in (scored.uncorrected, scored.scores)
            )
            plain, guessed = ({query: each[query] for query in self.queries} for each in values)
            before = like.mean(plain, row.weights)
            shift += sign * (scored.mean(like, guessed) - before)
            size, own_size = size + before, own_size + (row.figures[self.name].value or 0)
        below, above = doubt.below + max(-shift, 0), doubt.above + max(shift, 0)
        return replace(doubt, below=below, above=above, seen=0).scaled(
            own_size / size if size else 1
        )

    def _margins(self) -> tuple[float, float]:
        """How far a sampled figure's interval, or a difference's, goes below and above it."""
        if not self.baseline:
            figure = self.row.figures[self.name]
            assert figure.interval and figure.value is not None
            return figure.value - figure.interval[0], figure.interval[1] - figure.value
        theirs, ours = (run.on_queries(self.queries) for run in self.runs)
        setting = ours.key, self.measure, ours.relevance_level, ours.scope, ours.weights
        low, high = difference_interval([ours.run, theirs.run], *setting)
        return max(self._value - low, 0), max(high - self._value, 0)


def is_unchecked(row: Result, measure: Measure) -> bool:
    """Whether a figure rests on a model's grades that a check could correct, and has not yet."""
    if not (row.scored and row.scored.key.lineage.models and row.scored.key.sample is None):
        return False
    return measure.name not in row.scored.corrected and can_correct_mean(measure)


def _scored_by(scored: ScoredRun, measure: Measure) -> ScoredRun:
    return scored if measure in scored.measures else _rescored_by(scored, measure)


@once_per_run
def _rescored_by(scored: ScoredRun, measure: Measure) -> ScoredRun:
    return scored.scored_by((measure,))


def _lacking(row: Result) -> set[str]:
    if row.scored is None or row.scored.was_asked or not row.queries.missing_from_run:
        return set()
    return set(row.scored.key.queries).difference(row.scored.run.queries)
