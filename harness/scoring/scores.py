"""Numbers as computed, before any check has decided whether they are evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from math import fsum, hypot

from harness.core.frozen import frozen
from harness.stats.repeats import Repeated


@frozen
class QueryCounts:
    scored: int
    """Every query of the key, as in `trec_eval -c`."""
    missing_from_run: int = 0
    not_in_key: int = 0
    without_relevant: int = 0
    not_asked: int = 0
    """The key's queries that the queries file lacks. They do not count as missing from the run."""
    passages_lost: int = 0
    """The queries whose passages are all lost. They do not count as scored or as not in the key."""


@frozen
class Score:
    value: float
    per_query: Mapping[str, float] | None = None
    interval: tuple[float, float] | None = None


@frozen
class Scores:
    counts: QueryCounts
    by_measure: Mapping[str, Score] = field(default_factory=dict)


def mean_score(scores: Sequence[Score], repeated: Repeated, highest: float) -> Score:
    """The mean of a random system's scores. Its interval adds the runs' doubt to the key's."""
    estimate, queries = repeated.estimate, scores[0].per_query
    value, margin = estimate.value, estimate.interval[1] - estimate.value
    ends = [score.interval or (score.value, score.value) for score in scores]
    runs = len(scores)
    below, above = (hypot(margin, fsum(each) / runs - value) for each in zip(*ends, strict=True))
    by_query = queries and {q: fsum((s.per_query or {})[q] for s in scores) / runs for q in queries}
    return Score(value, by_query, (max(value - below, 0), min(value + above, highest)))
