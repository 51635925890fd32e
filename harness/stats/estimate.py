"""A figure or a difference with all that is uncertain about it. Every interval is made here."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from harness.core.frozen import frozen
from harness.stats.paired import ALPHA, Sample

Source = Literal["queries", "grades", "runs", "unjudged", "ties", "missing", "model"]
"""Which queries were asked, which pairs were drawn for grading, and which runs were seen; then
the grades that nobody gave, the order of ties, the queries that a run lacks, and a model's grades
that wait for their check."""


@frozen
class Doubt:
    """One reason why a value may be off: by a variance, within a range, or both."""

    source: Source
    variance: float = 0
    freedom: float = math.inf
    below: float = 0
    above: float = 0
    seen: float = 0
    """The part of the variance that also shows as scatter among the queries."""

    @property
    def width(self) -> float:
        return 2 * critical(self.freedom) * math.sqrt(self.variance) + self.below + self.above

    def scaled(self, factor: float) -> "Doubt":
        ends = (self.below, self.above) if factor > 0 else (self.above, self.below)
        variance, seen = self.variance * factor**2, self.seen * factor**2
        below, above = (end * abs(factor) for end in ends)
        return replace(self, variance=variance, below=below, above=above, seen=seen)


@frozen(eq=False)
class Estimate:
    value: float
    doubts: tuple[Doubt, ...] = ()
    samples: tuple[Sample, ...] = ()
    """Each dataset's queries, where they stand for others like them. They then hold the ranges."""

    @classmethod
    def total(cls, parts: Iterable[tuple[float, "Estimate"]]) -> "Estimate":
        """The sum of independent estimates, each times its factor."""
        each = list(parts)
        return cls(
            sum(factor * part.value for factor, part in each),
            tuple(doubt.scaled(factor) for factor, part in each for doubt in part._own_doubts()),
            tuple(sample.scaled(factor) for factor, part in each for sample in part.samples),
        )

    def _own_doubts(self) -> list[Doubt]:
        """The doubts, which in a sum may explain this estimate's scatter and no other's."""
        scatter, seen = sum(s.variance for s in self.samples), sum(d.seen for d in self.doubts)
        share = min(scatter / seen, 1) if seen else 1
        return [replace(doubt, seen=doubt.seen * share) for doubt in self.doubts]

    def given_queries(self) -> "Estimate":
        """The estimate for these very queries, as a gate reads it."""
        return replace(self, samples=())

    def with_whole_ranges(self) -> "Estimate":
        """The estimate whose queries carry all of each range, with the margin that a gate adds."""
        if not (self.samples and any(doubt.below or doubt.above for doubt in self.doubts)):
            return self
        ends = [self.given_queries().at(side).value - self.at(side).value for side in (-1, 1)]
        first, *others = self.samples
        offsets = np.outer(ends, np.ones(len(first.values)))
        offsets += 0 if first.offsets is None else first.offsets
        return replace(self, samples=(replace(first, offsets=offsets), *others))

    def at(self, side: int) -> "Estimate":
        """Without its ranges: at their low end (-1), as it was scored (0), or at their top (1)."""
        return self._ends[side + 1] if self._ends else self

    @cached_property
    def _ends(self) -> list["Estimate"]:
        has_range = any(doubt.below or doubt.above for doubt in self.doubts)
        return [self._moved(side) for side in (-1, 0, 1) if has_range]

    def _moved(self, side: int) -> "Estimate":
        samples = tuple(sample.at(side) for sample in self.samples)
        shift = side * sum(doubt.above if side > 0 else doubt.below for doubt in self.doubts)
        if samples:
            shift = sum(end.mean - own.mean for end, own in zip(samples, self.samples, strict=True))
        doubts = tuple(replace(doubt, below=0, above=0) for doubt in self.doubts if doubt.variance)
        return Estimate(self.value + shift, doubts, samples)

    @cached_property
    def variances(self) -> list[Doubt]:
        """The queries' own come first, less what the other doubts add to their scatter."""
        scatter = sum(sample.variance for sample in self.samples)
        own = max(1 - sum(doubt.seen for doubt in self.doubts) / scatter, 0) if scatter else 0
        queries = (Doubt("queries", own * s.variance, s.freedom) for s in self.samples)
        return [doubt for doubt in (*queries, *self.doubts) if doubt.variance]

    @cached_property
    def standard_error(self) -> float:
        return math.sqrt(sum(doubt.variance for doubt in self.variances))

    @cached_property
    def freedom(self) -> float:
        """Satterthwaite's degrees of freedom. 0 where a dataset has under two effective queries."""
        if any(sample.freedom < 1 for sample in self.samples):
            return 0
        found = _satterthwaite(self.variances)
        if any(doubt.seen for doubt in self.doubts):
            # A variance that is seen in the queries' scatter is known no better than that is.
            scatter = [Doubt("queries", s.variance, s.freedom) for s in self.samples if s.variance]
            return min(found, _satterthwaite(scatter))
        return found

    @property
    def interval(self) -> tuple[float, float]:
        """At 95%, with the ranges. On a scale from 0 to 1, one query rules nothing out."""
        if self.freedom < 1:
            return -1.0, 1.0
        ends = [
            end.value + sign * critical(end.freedom) * end.standard_error
            for end in dict.fromkeys(map(self.at, (-1, 0, 1)))
            for sign in (-1, 1)
        ]
        return float(min(ends)), float(max(ends))

    def p(self, threshold: float = 0) -> float:
        """The two-sided p of the t-test against a threshold, as scored and so without ranges."""
        from scipy.special import stdtr

        if self.freedom < 1 or not self.standard_error:
            return float(self.freedom < 1 or self.value == threshold)
        return float(2 * stdtr(self.freedom, -abs(self.value - threshold) / self.standard_error))


def _satterthwaite(doubts: Sequence[Doubt]) -> float:
    total = sum(doubt.variance for doubt in doubts)
    return 1 / (sum((doubt.variance / total) ** 2 / doubt.freedom for doubt in doubts) or 1e-9)


def further_draws(drawn: float, left: float, kept: float) -> float:
    """How many more of the undrawn would leave this share of a simple random sample's variance."""
    return (drawn + left) / (1 + kept * left / drawn) - drawn


@lru_cache(maxsize=256)
def critical(freedom: float, alpha: float = ALPHA) -> float:
    """The t that a two-sided test has to reach."""
    from scipy.special import stdtrit

    return float(stdtrit(min(max(freedom, 1), 1e9), 1 - alpha / 2))
