"""Per-query differences between two systems: their spread, their sign-flip test and its power."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.core.frozen import frozen

ALPHA = 0.05
POWER = 0.8
DRAWS = 10_000
EXACT_UP_TO = 20
"""With no more untied queries than this, every assignment of signs is counted."""

# 0.3 - 0.2 is not 0.1 in floating point, and measures such as P@10 tie all the time.
TOLERANCE = 1e-10
_ENOUGH_EXTREMES = 50
"""With this many draws as extreme as the observed signs, a p is known to within a seventh."""
_MOST_QUERIES = 10**9
_CELLS_AT_ONCE = 1 << 20


@frozen(eq=False)
class Sample:
    """The values of independent queries, or of independent groups of them."""

    values: Floats
    weights: Floats | None = None
    """Each above zero."""
    offsets: Floats | None = None
    """Two rows: what each value gains at the low end of its range, and at the high end."""

    def grouped(self, groups: NDArray[np.int64]) -> "Sample":
        """One value for each group: its mean, which weighs as much as all its queries."""
        weights = np.ones(len(groups)) if self.weights is None else self.weights
        totals = np.bincount(groups, weights).astype(np.float64)

        def means(values: Floats) -> Floats:
            return differences(np.bincount(groups, values * weights) / totals, 0.0)

        offsets = None if self.offsets is None else np.array([*map(means, self.offsets)])
        return Sample(means(self.values), totals, offsets)

    def scaled(self, factor: float) -> "Sample":
        offsets = (
            None if self.offsets is None else self.offsets[:: 1 if factor > 0 else -1] * factor
        )
        return Sample(self.values * factor, self.weights, offsets)

    def at(self, side: int) -> "Sample":
        """The sample at the low end of its ranges (-1), as it was scored (0), or at the top (1)."""
        if self.offsets is None:
            return self
        values = differences(self.values, -self.offsets[int(side > 0)]) if side else self.values
        return replace(self, values=values, offsets=None)

    @cached_property
    def shares(self) -> Floats:
        weights = np.ones(len(self.values)) if self.weights is None else self.weights
        return np.asarray(weights / weights.sum())

    @cached_property
    def mean(self) -> float:
        return float(self.shares @ self.values)

    @cached_property
    def freedom(self) -> float:
        return (len(self.values) if self.weights is None else effective_number(self.weights)) - 1

    @cached_property
    def variance(self) -> float:
        """Of the mean: the larger of Kish's and the jackknife's, which equal weights make equal.

        With unequal weights, either alone gives false winners.
        """
        if self.freedom < 1 or np.ptp(self.values) <= TOLERANCE:
            return 0.0
        shares, squares = self.shares, (self.values - self.mean) ** 2
        jackknife = (shares / (1 - shares)) ** 2 @ squares * (1 - 1 / len(shares))
        return float(max(shares @ squares / self.freedom, jackknife))


def differences(
    system: Sequence[float] | Floats, baseline: Sequence[float] | Floats | float
) -> Floats:
    """Each query's difference, with rounding error taken for the tie that it is."""
    raw = np.subtract(system, baseline, dtype=np.float64)
    return np.where(np.abs(raw) > TOLERANCE, raw, 0.0)


def effective_number(weights: Sequence[float] | Floats) -> float:
    """Kish's: the square of the weights' sum, over the sum of their squares."""
    scaled = np.divide(weights, np.max(weights) or 1)
    return float(scaled.sum() ** 2 / (np.sum(scaled**2) or 1))


def t_test_of_rows(values: Floats) -> Floats:
    """The two-sided p that each row's mean is zero. NaN for a row that has no spread."""
    from scipy.special import stdtr

    size, means = values.shape[1], values.mean(axis=1)
    squares = ((values - means[:, None]) ** 2).sum(axis=1)
    squares[np.ptp(values, axis=1) <= TOLERANCE] = np.nan
    return np.asarray(2 * stdtr(size - 1, -np.abs(means) / np.sqrt(squares / size / (size - 1))))


def detectable(error: float, freedom: float, alpha: float = ALPHA) -> float | None:
    """The true difference that the t-test finds 80% of the time, given its standard error."""
    from scipy.special import nctdtrinc, stdtrit

    if freedom < 1 or not error:
        return None
    size = float(nctdtrinc(freedom, 1 - POWER, stdtrit(freedom, 1 - alpha / 2)) * error)
    return size if math.isfinite(size) else None


def queries_needed(size: float, now: int, error: float, freedom: float, alpha: float) -> int:
    """How many queries like the present `now` make a true difference of `size` detectable."""

    def is_enough(n: int) -> bool:
        then = max((freedom + 1) * n / now - 1, 1)
        return (detectable(error * math.sqrt(now / n), then, alpha) or math.inf) <= size

    return bisect_left(range(_MOST_QUERIES), True, lo=2, key=is_enough)


def randomisation_test(columns: Sequence[Floats], seed: int = 0, alpha: float = ALPHA) -> Floats:
    """The two-sided p of a sign-flip test on each column, fine enough to fall below `alpha`.

    Columns of one length share their draws, so a p does not depend on the other columns.
    """
    p = np.array([_enumerated(d) if np.count_nonzero(d) <= EXACT_UP_TO else 0 for d in columns])
    p = p.astype(np.float64)
    for length in {len(d) for d in columns}:
        if chosen := [i for i, d in enumerate(columns) if not p[i] and len(d) == length]:
            matrix = np.column_stack([columns[i] for i in chosen])
            p[chosen] = _sampled(matrix, seed, most=max(DRAWS, 10 / alpha))
    return p


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted p-values, in the order given."""
    adjusted, floor = list(p_values), 0.0
    for step, i in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[i] = floor = min(1.0, max(floor, (len(p_values) - step) * p_values[i]))
    return adjusted


def _enumerated(d: Floats) -> float:
    """Each half's sums are listed, and the pairs of them that reach the observed sum counted."""
    observed, untied = abs(d.sum()) - TOLERANCE, d[d != 0]
    if observed <= 0:
        return 1.0
    left, right = _signed_sums(untied[::2]), np.sort(_signed_sums(untied[1::2]))
    reaching = len(right) - np.searchsorted(right, observed - left)
    return float(2 * reaching.sum() / (len(left) * len(right)))


def _signed_sums(d: Floats) -> Floats:
    sums = np.zeros(1)
    for difference in d:
        sums = np.concatenate([sums + difference, sums - difference])
    return sums


def _sampled(matrix: Floats, seed: int, most: float) -> Floats:
    """Draws come in rounds, and only the columns whose p is still too small to tell get more."""
    queries, random = len(matrix), np.random.default_rng(seed)
    totals = np.abs(matrix.sum(axis=0)) - TOLERANCE
    # The observed signs count as one draw, which keeps the test valid and p above zero.
    extreme, draws = np.ones((2, len(totals)))
    going, batch = np.arange(len(totals)), max(1, min(1000, _CELLS_AT_ONCE // queries))
    while going.size and draws[going[0]] < most:
        columns = matrix[:, going]
        for done in range(0, DRAWS, batch):
            size = min(batch, DRAWS - done), -(-queries // 8)
            bits = np.unpackbits(random.integers(256, size=size, dtype="u1"), axis=1, count=queries)
            extreme[going] += (np.abs((1 - 2.0 * bits) @ columns) >= totals[going]).sum(axis=0)
        draws[going] += DRAWS
        going = going[extreme[going] < _ENOUGH_EXTREMES]
    return np.asarray(extreme / draws)
