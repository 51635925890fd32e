"""Weighted sums of a person's grades, from a model's grades and a random few of the person's.

This is the regression estimator of survey sampling. Each pair is predicted from the drawn pairs
that share its model's grade or its query, and a drawn pair adds its residual over its chance. Its
own grade is left out of its prediction, so a poor model widens the interval and biases nothing.
"""

import math
from bisect import bisect_left
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Flags, Floats
from harness.core.frozen import frozen
from harness.stats.estimate import Doubt
from harness.stats.priority import SPARE

Groups = NDArray[np.int64]
"""A number from 0 for each pair."""

_UNLIKE = 3
"""Further grades count as sought out if they differ from the drawn ones by so many errors."""
_QUERY_PRIOR = 3
"""A model's errors cluster by query. It takes this many pairs to half believe in a query's own."""


@frozen(eq=False)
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
    left: Floats
    """The share of its class's undrawn pairs that the drawn ones still have to stand for."""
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

        A pair that was graded without being drawn counts for itself, and tells nothing of others.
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
        unknown = ((drawn | (chances == 0)) & ~known) * stands_for
        # Seeing no error in a few pairs does not show that there is none.
        spreads = of_others(classes, residuals**2, top**2 / 4, 1)
        undrawn = ~drawn & (chances > 0) & (chances < 1)
        more, rest, sample, error = (
            np.bincount(classes, x)[classes]
            for x in (undrawn & known, undrawn & ~known, counted, residuals * undrawn)
        )
        # Where the person sought out the model's errors, the rest are unlike the drawn pairs. Then
        # only the draw is unbiased, and it goes on standing for all the undrawn pairs.
        sought = (rest > 0) & (error**2 > _UNLIKE**2 * spreads * more * (1 + more / (sample + 1)))
        left = np.where(sought | (more == 0), 1, rest / np.maximum(rest + more, 1))
        others = residuals * drawn * (stands_for - 1) * left
        return cls(
            values=predicted + residuals * ~(sought & undrawn) + others,
            guesses=predicted + residuals,
            chances=chances,
            spreads=spreads,
            seen=others * (residuals + others),
            left=left,
            below=predicted * unknown,
            above=(top - predicted) * unknown,
            graded=int(counted.sum()),
        )

    def of_pairs(self, rows: NDArray[np.int64]) -> "Gains":
        """For a sum in which all other pairs weigh nothing."""
        columns = {name: each[rows] for name, each in vars(self).items() if name != "graded"}
        return replace(self, **columns)

    def doubt(self, weights: Floats) -> Doubt:
        """How far the sum with these weights may be from what the person would have made it.

        A baseline's pairs have negative weights. A few draws can miss every error, so the variance
        is at least what the classes lead one to expect. The range is for pairs that were skipped,
        or had no chance.
        """
        seen = _dot(weights**2, self.seen)
        plus, minus = np.maximum(weights, 0), np.maximum(-weights, 0)
        return Doubt(
            "grades",
            max(seen, self._expected_variance(weights, self.chances)),
            max(self.graded - 1, 1),
            below=_dot(plus, self.below) + _dot(minus, self.above),
            above=_dot(plus, self.above) + _dot(minus, self.below),
            seen=seen,
        )

    def grades_needed(self, weights: Floats, kept: float) -> int:
        """Roughly how many more grades, drawn for this sum, leave that share of its variance."""
        sizes = np.abs(weights) * np.sqrt(self.spreads)
        if not sizes.any():
            return 0
        variance = kept * self._expected_variance(weights, self.chances)
        thresholds = np.geomspace(1 / sizes.sum(), 1 / sizes[sizes > 0].min(), 200).tolist()

        def raised(threshold: float) -> Floats:
            return np.asarray(np.maximum(self.chances, np.minimum(sizes * threshold, 1)))

        def is_enough(threshold: float) -> bool:
            return self._expected_variance(weights, raised(threshold)) <= variance

        chances = raised(thresholds[bisect_left(thresholds[:-1], True, key=is_enough)])
        # A real draw keeps a share for the other pairs.
        return 10 * math.ceil(float((chances - self.chances).sum()) * (1 + SPARE) / 10)

    def _expected_variance(self, weights: Floats, chances: Floats) -> float:
        some = chances > 0
        chance, left = chances[some], self.left[some]
        factors = left * (1 - chance) * (left / chance + 1 - left)
        return _dot((weights**2 * self.spreads)[some], factors)


def _dot(ours: Floats, theirs: Floats) -> float:
    """Not `@`, which on long vectors wakes BLAS's threads, and they then spin."""
    return float((ours * theirs).sum())
