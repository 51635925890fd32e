"""Tests on per-query differences between two systems."""

import math
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

ALPHA = 0.05
POWER = 0.8
DRAWS = 10_000
EXACT_UP_TO = 20
"""With no more untied queries than this, every assignment of signs is counted."""

# 0.3 - 0.2 is not 0.1 in floating point, and measures such as P@10 tie all the time.
TOLERANCE = 1e-10
_MOST_QUERIES = 10**9
_CELLS_AT_ONCE = 1 << 18


def differences(system: Sequence[float] | Floats, baseline: Sequence[float] | Floats) -> Floats:
    """Each query's difference, with rounding error taken for the tie that it is."""
    raw = np.subtract(system, baseline, dtype=np.float64)
    return np.where(np.abs(raw) > TOLERANCE, raw, 0.0)


def effective_number(weights: Sequence[float] | Floats) -> float:
    """Kish's: the square of the weights' sum, over the sum of their squares."""
    scaled = np.divide(weights, np.max(weights) or 1)
    return float(scaled.sum() ** 2 / (np.sum(scaled**2) or 1))


def mean(d: Floats, weights: Floats | None = None) -> float:
    return float(np.average(d, weights=weights))


def t_test(d: Floats, weights: Floats | None = None) -> float:
    """The two-sided p of the paired t-test. Any weights are above zero."""
    from scipy.special import stdtr

    if (freedom := degrees_of_freedom(d, weights)) < 1:
        return 1.0
    if error := standard_error(d, weights):
        return float(2 * stdtr(freedom, -abs(mean(d, weights)) / error))
    # With no variance t is infinite, and two queries would prove anything. Count signs instead.
    return 2.0 ** (1 - len(d)) if d.any() else 1.0


def interval(d: Floats, weights: Floats | None = None) -> tuple[float, float]:
    """The 95% t interval of the mean. On a scale from 0 to 1, one query rules nothing out."""
    from scipy.special import stdtrit

    if (freedom := degrees_of_freedom(d, weights)) < 1:
        return -1.0, 1.0
    margin = float(stdtrit(freedom, 1 - ALPHA / 2) * standard_error(d, weights))
    return mean(d, weights) - margin, mean(d, weights) + margin


def detectable(d: Floats, alpha: float = ALPHA, weights: Floats | None = None) -> float | None:
    """The true difference that the t-test finds 80% of the time, given this spread."""
    from scipy.special import nctdtrinc, stdtrit

    if (freedom := degrees_of_freedom(d, weights)) < 1 or not (error := standard_error(d, weights)):
        return None
    size = float(nctdtrinc(freedom, 1 - POWER, stdtrit(freedom, 1 - alpha / 2)) * error)
    return size if math.isfinite(size) else None


def queries_needed(d: Floats, size: float, alpha: float, weights: Floats | None) -> int | None:
    """How many queries like these let the t-test find a true difference of `size` at 80% power."""
    from scipy.special import nctdtrinc, stdtrit

    if degrees_of_freedom(d, weights) < 1 or not (error := standard_error(d, weights)):
        return None

    def is_enough(n: int) -> bool:
        freedom = max((degrees_of_freedom(d, weights) + 1) * n / len(d) - 1, 1)
        shift = nctdtrinc(freedom, 1 - POWER, stdtrit(freedom, 1 - alpha / 2))
        return bool(shift * error * math.sqrt(len(d) / n) <= size)

    return bisect_left(range(_MOST_QUERIES), True, lo=2, key=is_enough)


def stratified_t_test(
    strata: Sequence[tuple[float, Floats, Floats | None]],
) -> tuple[float, tuple[float, float], float | None]:
    """A sum of means, each stratum's times its share: its value, 95% interval and p.

    The degrees of freedom are Satterthwaite's. There is no p where nothing varies.
    """
    from scipy.special import stdtr, stdtrit

    total = sum(share * mean(d, weights) for share, d, weights in strata)
    if min(degrees_of_freedom(d, weights) for _, d, weights in strata) < 1:
        return total, (-1.0, 1.0), 1.0
    parts = [((s * standard_error(d, w)) ** 2, degrees_of_freedom(d, w)) for s, d, w in strata]
    if not (variance := sum(part for part, _ in parts)):
        return total, (total, total), None
    freedom, error = variance**2 / sum(part**2 / f for part, f in parts), math.sqrt(variance)
    margin = float(stdtrit(freedom, 1 - ALPHA / 2) * error)
    return total, (total - margin, total + margin), float(2 * stdtr(freedom, -abs(total) / error))


def randomisation_test(columns: Sequence[Floats], seed: int = 0) -> list[float]:
    """The two-sided p of a sign-flip test on each column.

    Columns of one length share their draws, so a p does not depend on what else is tested.
    """
    p = {i: _enumerated(d) for i, d in enumerate(columns) if np.count_nonzero(d) <= EXACT_UP_TO}
    for length in {len(d) for d in columns}:
        if chosen := [i for i, d in enumerate(columns) if i not in p and len(d) == length]:
            matrix = np.column_stack([columns[i] for i in chosen])
            p.update(zip(chosen, _sampled(matrix, seed).tolist(), strict=True))
    return [p[i] for i in range(len(columns))]


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted p-values, in the order given."""
    adjusted, floor = list(p_values), 0.0
    for step, i in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[i] = floor = min(1.0, max(floor, (len(p_values) - step) * p_values[i]))
    return adjusted


def degrees_of_freedom(d: Floats, weights: Floats | None) -> float:
    return (len(d) if weights is None else effective_number(weights)) - 1


def standard_error(d: Floats, weights: Floats | None) -> float:
    """With weights, the larger of Kish's and the jackknife's: either alone gives false winners."""
    if np.ptp(d) <= TOLERANCE:
        return 0.0
    if weights is None:
        return float(d.std(ddof=1) / math.sqrt(len(d)))
    shares, squares = weights / weights.sum(), (d - mean(d, weights)) ** 2
    kish = shares @ squares / degrees_of_freedom(d, weights)
    jackknife = (shares / (1 - shares)) ** 2 @ squares * (len(d) - 1) / len(d)
    return math.sqrt(max(kish, jackknife))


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


def _sampled(matrix: Floats, seed: int) -> Floats:
    queries = len(matrix)
    random = np.random.default_rng(seed)
    totals = matrix.sum(axis=0)
    extreme = np.zeros_like(totals)
    batch = max(1, _CELLS_AT_ONCE // queries)
    for done in range(0, DRAWS, batch):
        bits = random.integers(256, size=(min(batch, DRAWS - done), -(-queries // 8)), dtype="u1")
        flipped = np.unpackbits(bits, axis=1, count=queries).astype(np.float64)
        sums = totals - 2 * (flipped @ matrix)
        extreme += (np.abs(sums) >= np.abs(totals) - TOLERANCE).sum(axis=0)
    # The observed signs count as one draw, which keeps the test valid and p above zero.
    p: Floats = (extreme + 1) / (DRAWS + 1)
    return p
