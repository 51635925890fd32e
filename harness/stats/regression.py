"""Weighted sums of a person's grades, from a model's grades and a random few of the person's.

This is the regression estimator of survey sampling. Each pair is predicted from the drawn pairs
that share its model's grade or its query, and a drawn pair adds its residual over its chance. Its
own grade is left out of its prediction, so a poor model widens the interval and biases nothing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness.stats import paired
from harness.stats.priority import SPARE, Flags, Floats

Groups = NDArray[np.int64]
"""A number from 0 for each pair."""

_QUERY_PRIOR = 3
"""A model's errors cluster by query. It takes this many pairs to half believe in a query's own."""


@dataclass(frozen=True)
class Error:
    """How far a sum may be from what the person would have made it."""

    variance: float
    seen: float
    """The part of the variance that shows as scatter among the queries' values."""
    freedom: float
    below: float = 0
    above: float = 0
    """What the pairs that were skipped, or had no chance, could take away or add at worst."""

    @property
    def margin(self) -> float:
        return _critical(self.freedom) * math.sqrt(self.variance)

    @property
    def width(self) -> float:
        return 2 * self.margin + self.below + self.above

    def interval(self, value: float) -> tuple[float, float]:
        return value - self.margin - self.below, value + self.margin + self.above


@dataclass(frozen=True, eq=False)
class Gains:
    """What each pair is worth to the person."""

    values: Floats
    """Unbiased, and so noisy that only sums over many of them mean anything."""
    guesses: Floats
    """The best guess at each pair by itself: its gain where that is known."""
    chances: Floats
    spreads: Floats
    """The variance of the person's gain among the pairs that the model graded alike."""
    seen: Floats
    """The variance that its own residual shows."""
    below: Floats
    above: Floats
    graded: int

    @classmethod
    def estimated(
        cls,
        classes: Groups,
        queries: Groups,
        chances: Floats,
        drawn: Flags,
        gains: Floats,
        top: float,
    ) -> "Gains":
        """`classes` number the model's grades. `gains` are the person's, and NaN where unknown.

        A pair that was not drawn has a gain only if it was known beforehand, with a chance of 1.
        """
        known = ~np.isnan(gains)
        counted, gains = drawn & known, np.nan_to_num(gains)

        def of_others(groups: Groups, values: Floats, prior: Floats | float, worth: int) -> Floats:
            """The mean over the rest of a pair's group, with the prior as `worth` more of them."""
            own = values * counted, counted * 1.0
            total, count = (np.bincount(groups, x)[groups] - x for x in own)
            return np.asarray((total + worth * prior) / (count + worth))

        overall = of_others(np.zeros_like(classes), gains, top / 2, 1)
        by_class = of_others(classes, gains, overall, 1)
        predicted = (by_class + of_others(queries, gains - by_class, 0, _QUERY_PRIOR)).clip(0, top)
        residuals = (gains - predicted) * known
        stands_for = np.divide(1, chances, out=np.ones(len(chances)), where=chances > 0)
        unknown = ((drawn & ~known) | (chances == 0)) * stands_for
        return cls(
            values=predicted + residuals * stands_for,
            guesses=predicted + residuals,
            chances=chances,
            # Seeing no error in a few pairs does not show that there is none.
            spreads=of_others(classes, residuals**2, top**2 / 4, 1),
            seen=residuals**2 * stands_for * (stands_for - 1),
            below=predicted * unknown,
            above=(top - predicted) * unknown,
            graded=int(counted.sum()),
        )

    def error(self, weights: Floats) -> Error:
        """Of the sum with these weights, which are negative for a baseline's pairs.

        A few draws can miss every error, so the variance is at least what the classes foretell.
        """
        seen = float(weights**2 @ self.seen)
        plus, minus = np.maximum(weights, 0), np.maximum(-weights, 0)
        return Error(
            max(seen, self._foretold(weights, self.chances)),
            seen,
            max(self.graded - 1, 1),
            below=float(plus @ self.below + minus @ self.above),
            above=float(plus @ self.above + minus @ self.below),
        )

    def grades_needed(self, weights: Floats, variance: float) -> int:
        """Roughly how many more grades, drawn for this sum, would bring it to that variance."""
        sizes = np.abs(weights) * np.sqrt(self.spreads)
        if not sizes.any():
            return 0
        for threshold in np.geomspace(1 / sizes.sum(), 1 / sizes[sizes > 0].min(), 200):
            chances = np.maximum(self.chances, np.minimum(sizes * threshold, 1))
            if self._foretold(weights, chances) <= variance:
                break
        # A real draw keeps a share for the other pairs.
        return 10 * math.ceil(float((chances - self.chances).sum()) * (1 + SPARE) / 10)

    def _foretold(self, weights: Floats, chances: Floats) -> float:
        some = chances > 0
        return float((weights**2 * self.spreads)[some] @ (1 / chances[some] - 1))


@dataclass(frozen=True)
class Difference:
    """A mean difference between corrected figures, uncertain through the queries and the check."""

    value: float
    of_queries: float
    """The variance that would be left if the person graded every pair."""
    freedom: float
    error: Error

    @classmethod
    def of(cls, d: Floats, weights: Floats | None, error: Error | None) -> "Difference":
        error = error or Error(0, 0, len(d))
        of_queries = max(paired.standard_error(d, weights) ** 2 - error.seen, 0)
        freedom = min(paired.degrees_of_freedom(d, weights), error.freedom)
        return cls(paired.mean(d, weights), of_queries, freedom, error)

    @classmethod
    def summed(cls, parts: Sequence[tuple[float, "Difference"]]) -> "Difference":
        """Of independent ones, each times its share, with Satterthwaite's degrees of freedom."""
        shares = np.array([share for share, _ in parts])
        value, below, above = shares @ [(d.value, d.error.below, d.error.above) for _, d in parts]
        variances = shares[:, None] ** 2 * [(d.of_queries, d.error.variance) for _, d in parts]
        each, (of_queries, of_check) = variances.sum(axis=1), variances.sum(axis=0)
        freedom = each.sum() ** 2 / (each**2 @ [1 / max(d.freedom, 1) for _, d in parts] or 1)
        return cls(value, of_queries, freedom, Error(of_check, 0, freedom, below, above))

    @property
    def standard_error(self) -> float:
        return math.sqrt(self.of_queries + self.error.variance)

    @property
    def interval(self) -> tuple[float, float]:
        margin = _critical(max(self.freedom, 1)) * self.standard_error
        low, high = self.value - self.error.below, self.value + self.error.above
        return float(low - margin), float(high + margin)

    @property
    def p(self) -> float:
        """Of the t-test, with the pairs that nobody could check at their least favourable."""
        from scipy.special import stdtr

        least = max(self.value - self.error.below, -self.value - self.error.above)
        if least <= 0 or self.freedom < 1:
            return 1.0
        error = self.standard_error
        return float(2 * stdtr(self.freedom, -least / error)) if error else 0.0

    def variance_for_verdict(self, alpha: float) -> float:
        """What the check's would have to fall to. Below 0, the queries alone leave it open."""
        return (self.value / _critical(max(self.freedom, 1), alpha)) ** 2 - self.of_queries


def _critical(freedom: float, alpha: float = paired.ALPHA) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - alpha / 2))
