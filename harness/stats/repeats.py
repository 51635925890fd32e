"""A figure over the runs of a random system, and how far their mean is in doubt."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from harness.core.arrays import Floats
from harness.core.frozen import frozen
from harness.stats.estimate import Doubt, Estimate

MAX_REPEATS = 100


@frozen
class Repeated:
    figures: Sequence[float]
    """One for each run."""
    by_query: float = 0
    """The variance of a run's figure if each query varied on its own."""

    @classmethod
    def of_mean(cls, values: Floats, weights: Floats | None = None) -> Self:
        """For a mean over queries, from a row of the queries' values for each run."""
        shares = np.ones(values.shape[1]) if weights is None else weights
        shares = shares / shares.sum()
        spread = (values - values[0]).var(axis=0, ddof=1)
        return cls((values @ shares).tolist(), float(spread @ shares**2))

    @property
    def doubt(self) -> Doubt:
        """The spread among whole runs holds what all queries share, such as a seed.

        A few runs may tie by chance, so it is never taken for less than the queries' own.
        """
        runs = len(self.figures)
        among_runs = float(np.var(np.subtract(self.figures, self.figures[0]), ddof=1))
        variance = max(among_runs, self.by_query) / runs
        return Doubt("runs", variance, runs - 1, seen=self.by_query / runs)

    @property
    def estimate(self) -> Estimate:
        return Estimate(float(np.mean(self.figures)), (self.doubt,))

    def p_against(self, other: "Repeated") -> float:
        """The p of the pooled t-test that as many further runs come from the same system."""
        ours, theirs = self.doubt, other.doubt
        pooled = Doubt("runs", ours.variance + theirs.variance, ours.freedom + theirs.freedom)
        return Estimate(round(self.estimate.value - other.estimate.value, 12), (pooled,)).p()
