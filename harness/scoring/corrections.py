"""Figures as a person would have graded them, on a model's key that carries a check."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import field
from functools import cached_property, lru_cache
from math import ceil, fsum, inf

import numpy as np
import polars as pl

from harness.core.arrays import Floats
from harness.core.frozen import frozen
from harness.core.key import FEWEST_GRADES, KNOWN, Check, Key
from harness.core.run import Run
from harness.scoring.measures.base import Measure, WeightedSum, Weights
from harness.scoring.scorer import score
from harness.scoring.scores import Score
from harness.stats.estimate import Doubt, Estimate, further_draws

USUAL_CHECK = 150
USUAL_QUERIES = 15
_SMALL_ERROR, _LARGE_ERROR = 0.08, 0.7
"""Shares of the scale. The large one is for a measure such as RR, which one grade can overturn."""
_SLOPE, _SLOPE_SPREAD = -0.2, 0.3
"""A query on which a model's value is high tends to be one that it overrates."""

Shares = Mapping[str, float]
"""Each query's part in a mean."""


@frozen(eq=False)
class Correction(ABC):
    """What a check makes of one run's figure."""

    check: Check = field(repr=False)
    moves: Mapping[str, float] = field(repr=False)
    """From each query's value by the key's grades to the best guess at the person's."""
    residuals: Mapping[str, float] = field(repr=False)
    """What a query adds to a mean beyond that, as its drawn pairs stand for others elsewhere."""
    outside: Mapping[str, float] = field(repr=False)
    """What each query would gain if the results that the key lacks all had the best grade."""
    best: float
    """The highest figure that the measure can give a run of this depth."""

    @abstractmethod
    def doubt(self, shares: Shares, less: "Correction | None" = None) -> Doubt:
        """What the check leaves open in a mean, or in its difference from another run's."""

    @abstractmethod
    def grades_needed(self, kept: float, shares: Shares, less: "Correction | None" = None) -> int:
        """Roughly how many more grades would leave this share of that doubt's variance."""

    def beyond_key(self, shares: Shares) -> Doubt:
        return Doubt("unjudged", above=sum(s * self.outside.get(q, 0) for q, s in shares.items()))

    def applied_to(self, other: Score, weights: Weights) -> Score:
        """The run's score by the key's grades, or under another reading of them, corrected."""
        values = {query: v + self.moves[query] for query, v in (other.per_query or {}).items()}
        return self.mean(values, weights)

    def mean(self, values: Mapping[str, float], weights: Weights) -> Score:
        """The figure for these queries, from the best guess at each."""
        shares = shares_of(values, weights)
        value = fsum(share * (values[q] + self.residuals[q]) for q, share in shares.items())
        # An estimate beyond the scale is brought back before its margin is laid around it.
        value = min(max(value, 0.0), self.best)
        low, high = Estimate(value, (self.doubt(shares), self.beyond_key(shares))).interval
        return Score(value, values, (max(low, 0.0), min(high, self.best)))


@frozen(eq=False)
class CorrectedMean(Correction):
    """Any mean over queries: the model's, plus the person's less the model's on the drawn ones."""

    errors: Floats = field(repr=False)
    """On each drawn query, the person's value less the model's, less what was predicted."""
    unseen: float
    """An error that counts as one more query's: none in a few does not show that there is none."""
    ungraded: Mapping[str, float] = field(repr=False)
    """The share of each query's pairs that has only the model's grade."""

    def doubt(self, shares: Shares, less: Correction | None = None) -> Doubt:
        errors, drawn, unlike = self.errors, self.check.queries, 1.0
        if isinstance(less, CorrectedMean):
            errors = errors - less.errors
            unlike = float(errors.any() or self.moves != less.moves)
        spread = (errors @ errors + unlike * self.unseen**2) / (len(drawn) - 1.5)
        stands_for = self._left / len(drawn)
        expected = float(spread * stands_for * sum(share**2 for share in shares.values()))
        own = errors * [shares.get(query, 0) for query in drawn]
        seen = float(own @ own * stands_for * (1 + stands_for))
        # A skipped pair could have any grade, and stands for others that would be skipped too.
        skipped = unlike * self.best * float(np.mean([self.ungraded[query] for query in drawn]))
        return Doubt("grades", max(expected, seen), len(drawn) - 1, skipped, skipped, seen)

    def grades_needed(self, kept: float, shares: Shares, less: Correction | None = None) -> int:
        queries = ceil(further_draws(len(self.check.queries), self._left, kept))
        return queries and _grades_in(self.check, queries)

    @cached_property
    def _left(self) -> float:
        """How many queries' worth of pairs the drawn ones stand for."""
        return sum(self.ungraded.values())


def can_correct_mean(measure: Measure) -> bool:
    return measure.is_mean and measure.lowest_grade(1) > 0 and not measure.reads_passages


def corrected_mean(
    run: Run,
    key: Key,
    measure: Measure,
    graded: Mapping[str, float],
    relevance_level: int,
    scope: Collection[str] | None,
) -> CorrectedMean:
    """The run's figure by the check's whole queries. `graded` has its values by the key."""
    assert key.check
    table, drawn = key.check.table.drop_nulls("doc"), key.check.queries

    def values(grade: pl.Expr, *added: pl.DataFrame) -> Mapping[str, float]:
        # Any guess for the pairs that the model failed on is unbiased, and a good one is narrower.
        guess = pl.col("model").median().over("query").cast(pl.Int32)
        own = table.select("query", "doc", grade=pl.coalesce(grade, guess, 0))
        regraded = Key(pl.concat([own, *added], how="vertical_relaxed"))
        (found,) = score(run, regraded, [measure], relevance_level, scope).by_measure.values()
        return dict.fromkeys([*drawn, *graded], 0.0) | dict(found.per_query or {})

    # A draw of single pairs is made on every query, so the whole ones stand only for what it left.
    given = KNOWN | (pl.col("drawn") & pl.col("grade").is_not_null())
    by_model = values(pl.when(given).then("grade").otherwise("model"))
    known = values(pl.coalesce("grade", "model"))
    shares = table.filter(~given).group_by("query").agg(pl.col("grade").is_null().mean())
    ungraded = dict.fromkeys([*drawn, *graded], 0.0) | dict(shares.iter_rows())
    own, errors, done = np.array(
        [(by_model[q], known[q] - by_model[q], 1 - ungraded[q]) for q in drawn]
    ).T
    usual, slope = errors.sum() / done.sum(), _slope(own, errors)
    errors -= (usual + slope * (own - own.mean())) * done
    best = measure.highest if measure.highest < inf else max(1, *by_model.values(), *known.values())
    expected = {
        q: known[q] + (usual + slope * (by_model[q] - own.mean())) * ungraded[q] for q in graded
    }
    guesses = {query: min(max(value, 0), best) for query, value in expected.items()}
    others = dict(zip(drawn, errors * sum(ungraded.values()) / len(drawn), strict=True))
    moves = {query: guesses[query] - graded[query] for query in graded}
    residuals = {q: expected[q] - guesses[q] + others.get(q, 0) for q in graded}
    is_coarse = measure.needs == "returned" and not isinstance(measure, WeightedSum)
    unseen = best * (_LARGE_ERROR if is_coarse or measure.cutoff == 1 else _SMALL_ERROR)
    outside = {}
    if (lacking := _outside(run, table, measure)).height:
        at_best = values(pl.coalesce("grade", "model"), lacking)
        outside = {query: max(at_best[query] - known[query], 0) for query in graded}
    return CorrectedMean(key.check, moves, residuals, outside, best, errors, unseen, ungraded)


def _outside(run: Run, checked: pl.DataFrame, measure: Measure) -> pl.DataFrame:
    """The results that the key lacks, with its best grade. Recall and AP are the pool's own."""
    counts = isinstance(measure, WeightedSum) or (measure.cutoff and measure.needs != "relevant")
    top = (run.top(measure.cutoff) if measure.cutoff else run).table.select("query", "doc")
    lacking = top.join(checked, "query", "semi").join(checked, ["query", "doc"], "anti")
    best = checked.select(pl.max_horizontal("grade", "model", 1).max()).item()
    return lacking.with_columns(grade=pl.lit(best, pl.Int32)).filter(bool(counts))


def _slope(values: Floats, errors: Floats) -> float:
    """How the model's error goes with its value, by ridge regression towards the usual slope."""
    centred, penalty = values - values.mean(), errors.var(ddof=1) / _SLOPE_SPREAD**2
    return float((centred @ errors + penalty * _SLOPE) / (centred @ centred + penalty or 1))


def next_check(key: Key, of_queries: bool = False) -> int | None:
    """The size of check to ask for, unless the key has one that is finished and covers it all.

    `of_queries` says that it has to hold whole queries.
    """
    check = key.check
    unfinished = check and check.waiting > check.skipped and check.asked >= FEWEST_GRADES
    if check and unfinished and (check.queries or not of_queries):
        return check.asked
    if of_queries and not (check and check.by_queries):
        size = _grades_in(check, USUAL_QUERIES) if check else grades_for(USUAL_QUERIES, key.table)
        return size + (check.asked if check else 0)
    if check is None or not check.corrects:
        return max(USUAL_CHECK, 2 * check.asked if check else 0)
    # Pairs that came after the last draw are due the same share of grades as the others.
    new = check.undrawable
    return check.asked + ceil(check.asked * new / (check.table.height - new)) if new else None


def grades_for(queries: int, pairs: pl.DataFrame) -> int:
    """A round number of grades that is enough for so many whole queries."""
    return 10 * ceil((queries + 0.5) * pairs.height / max(pairs["query"].n_unique(), 1) / 10)


@lru_cache(maxsize=64)
def _grades_in(check: Check, queries: int) -> int:
    """`grades_for` the model's pairs. Cached, as every undecided slice asks."""
    return grades_for(queries, check.table.filter(~KNOWN))


def shares_of(queries: Collection[str], weights: Weights) -> dict[str, float]:
    raw = {query: 1.0 if weights is None else weights[query] for query in queries}
    total = sum(raw.values()) or 1
    return {query: weight / total for query, weight in raw.items()}
