"""Grades from clicks, by the position-based model.

A result is clicked if it is looked at and appeals. The chance of a look depends on the position
alone, and the appeal on the query and the document.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.core.frozen import frozen

CUTS = (0.2, 0.4, 0.7)
"""The shares of a well-liked result's appeal from which the grades are 1, 2 and 3."""
FEWEST_CLICKS = 3
"""A pair is graded once it has so many clicks, or would have if it were well liked. Such a result
goes without any one time in twenty."""
LARGEST_ERROR = 0.2
"""The standard error of the curve's exponent above which the log is taken not to show it."""
FEWEST_QUERIES = 20
"""With fewer, the fall of clicks by position says more of those queries than of the users."""
BEND = 0.25
"""How far a position's chance of a look may stray from a power law, as a deviation of its log."""


@frozen
class Curve:
    looks: dict[int, float]
    """By position, the chance of a look relative to the first."""
    assumed: float | None = None
    """The exponent of the power law that is assumed, if the log does not show the curve."""


def examination(cells: pl.DataFrame) -> Curve:
    """The curve that pairs which were shown at several positions reveal, or else an assumed one.

    `cells` has `query`, `pair`, `position`, `impressions` and `clicks`.
    """
    positions = np.union1d(cells["position"].to_numpy(), [1])
    logs, assumed = np.log(positions), None
    if (fit := _fitted(cells, "pair", positions, BEND)) is None:
        # Good results tend to stand first, so looks fall no faster than clicks do.
        enough = cells.filter(pl.col("clicks") > 0)["query"].n_unique() >= FEWEST_QUERIES
        of_clicks = _fitted(cells, "query", positions, 0) if enough else None
        assumed = min(1.0, round(of_clicks[0], 1)) if of_clicks else 1.0
        fit = assumed, np.zeros(len(positions))
    looks = np.exp(fit[1] - fit[1][0] - fit[0] * logs)
    return Curve(dict(zip(positions.tolist(), looks.tolist(), strict=True)), assumed)


def _fitted(
    cells: pl.DataFrame, by: str, positions: NDArray[np.int64], bend: float
) -> tuple[float, Floats] | None:
    """A power law's exponent and each position's departure from it, if the cells can show them.

    Given a group's clicks in all, how they fall over its positions does not depend on its appeal.
    """
    from scipy.optimize import minimize

    moved = cells.filter(pl.len().over(by) > 1, pl.sum("clicks").over(by) > 0)
    group = np.unique(moved[by].to_numpy(), return_inverse=True)[1]
    at, logs = np.searchsorted(positions, moved["position"].to_numpy()), np.log(positions)
    shown, clicks = moved["impressions"].to_numpy(), moved["clicks"].to_numpy()
    totals = np.bincount(group, clicks)[group]

    def shares(log_looks: Floats) -> Floats:
        looks = shown * np.exp(log_looks[at])
        return np.asarray(looks / np.bincount(group, looks)[group])

    def loss(x: Floats) -> tuple[float, Floats]:
        exponent, departures = x[0], x[1:]
        share = shares(bend * departures - exponent * logs)
        slope = np.bincount(at, totals * share - clicks, len(positions))
        value = departures @ departures / 2 - clicks @ np.log(share)
        return value, np.r_[-slope @ logs, bend * slope + departures]

    share = shares(-logs)
    spread = logs[at] - np.bincount(group, share * logs[at])[group]
    if (totals * share) @ spread**2 < LARGEST_ERROR**-2:
        return None
    start, limits = np.r_[1.0, np.zeros(len(logs))], [(0, 4), *[(-16, 16)] * len(logs)]
    x = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=limits).x
    return float(x[0]), bend * x[1:]


def grades(clicks: Floats, looks: Floats) -> pl.Series:
    """Each pair's grade from 0 to 3, or null if it was hardly seen. Some pair must have a click."""
    appeal = shrunk(clicks, looks)
    # Weighed by appeal, so that a log of mostly poor results does not lower the bar.
    well_liked = np.quantile(appeal, 0.75, weights=clicks / looks, method="inverted_cdf")
    grade = np.digitize(appeal / well_liked, CUTS) * (clicks > 0)
    seen = np.maximum(looks * well_liked, clicks) >= FEWEST_CLICKS
    return pl.Series(np.where(seen, grade, np.nan), nan_to_null=True).cast(pl.Int32)


def shrunk(clicks: Floats, looks: Floats) -> Floats:
    """Clicks for each look, drawn towards the mean by a gamma prior that is fitted to all pairs."""
    from scipy.optimize import minimize
    from scipy.special import gammaln

    def loss(x: Floats) -> float:
        shape, rate = np.exp(x)
        chances = gammaln(clicks + shape) - gammaln(shape) + shape * np.log(rate)
        return -float(np.mean(chances - (clicks + shape) * np.log(rate + looks)))

    start = np.log([1, looks.sum() / clicks.sum()])
    shape, rate = np.exp(minimize(loss, start, bounds=[(-4, 3), (start[1] - 9, start[1] + 9)]).x)
    return np.asarray((clicks + shape) / (looks + rate))
