"""Grades that nobody gave, drawn at random from what the judged results suggest."""

from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats, Integers

TOP = 10
"""A run's judged results to this rank show how good it is. Below it, chances fall as 1/rank."""
_KEY_WORTH, _QUERY_WORTH = 2, 3
"""How many results the whole key counts for beside a query's grades, and those beside a run's."""
_PRIOR = 0.5
_SWEEPS = 25


def shares(counts: Floats) -> Floats:
    """Each query's share of each grade, drawn towards the whole key's where its counts are few."""
    overall = (counts.sum(axis=0) + _PRIOR) / (counts.sum() + _PRIOR * counts.shape[1])
    return _shrunk(counts, overall, _KEY_WORTH)


def top_chances(own: Floats, in_key: Floats) -> Floats:
    """Each grade's chance for an unjudged top result that is as good as its run's judged ones.

    `own` counts the grades in each run's top, by query. `in_key` has the queries' `shares`.
    """
    return _shrunk(own, in_key, _QUERY_WORTH)


def chances(at_top: Floats, ranks: Integers) -> Floats:
    """Each result's `top_chances`, lowered for its rank. The first grade is 0."""
    # Stored by grade, since numpy is slow along short rows.
    found = np.asfortranarray(at_top) * np.minimum(TOP / ranks, 1)[:, None]
    found[:, 0] += 1 - found.sum(axis=1)
    return found


def odds_ratios(expected: Floats, given: Integers, draws: int) -> Floats:
    """Draws of the factor by which each grade is commoner than expected, given a random few.

    This is Gibbs sampling of the posterior, with a chain for each draw. With no grades it is the
    prior, under which nearly all or none of the results may be relevant.
    """
    random, grades = np.random.default_rng(0), expected.shape[1]
    counts, ratios = np.bincount(given, minlength=grades), np.ones((draws, grades))
    for _ in range(_SWEEPS):
        exposure = random.exponential(1 / (ratios @ expected.T)) @ expected
        ratios = random.gamma(_PRIOR + counts, 1 / (_PRIOR + exposure))
    return ratios


def imputed(odds: Floats, numbers: Floats, steps: Floats) -> NDArray[np.uint8]:
    """Each result's grade, a row a draw. The draws step evenly round its number, so few suffice."""
    *bounds, whole = accumulate(odds.T)
    at = numbers + steps[:, None]
    at -= at >= 1
    at *= whole
    return np.asarray(np.sum([at > bound for bound in bounds], axis=0, dtype=np.uint8))


def _shrunk(counts: Floats, prior: Floats, worth: int) -> Floats:
    return np.asarray((counts + worth * prior) / (counts.sum(axis=-1, keepdims=True) + worth))
