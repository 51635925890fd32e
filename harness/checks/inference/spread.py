"""Where a key's judged documents lie in a run. One that the run lacks is below every rank."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from harness.checks.inference.family import STRAYS
from harness.checks.judged import JUDGED
from harness.scoring.graded_rankings import Grading, tallies
from harness.scoring.scored_run import ScoredRun

Ranks = NDArray[np.int64]
"""At index d, how many documents lie at rank d or above."""
_RELEVANT = pl.col("grade") > 0


@dataclass(frozen=True)
class Spread:
    queries: int
    """Those of the key that the run answers. The others say nothing about it."""
    most_for_a_query: int
    judged: int
    relevant: int
    ranks: Ranks
    relevant_ranks: Ranks
    disordered_ranks: Ranks
    """Of the judged documents that are not in an unbroken lead of relevant ones."""

    @classmethod
    def of(cls, scored: ScoredRun) -> Self:
        judged_in, relevant_in = (tallies(scored.key, Grading(lowest)) for lowest in (0, 1))
        answered = [query for query in scored.run.queries if query in judged_in]
        sizes = [judged_in[query][0][1] for query in answered]
        relevant = sum(size for query in answered for _, size in relevant_in.get(query, ()))
        queries, most, judged = len(sizes), max(sizes, default=0), sum(sizes)
        hits = scored.hits.select("query", "rank", "grade").filter(JUDGED)
        found = hits.filter(_RELEVANT)
        astray = found.filter(pl.col("rank") > pl.int_range(1, pl.len() + 1).over("query"))
        disordered = pl.concat([astray["rank"], hits["rank"].filter(hits["grade"] == 0)])
        kinds = (hits["rank"], found["rank"], disordered)
        ranks, relevant_ranks, disordered_ranks = map(_running_count, kinds)
        return cls(queries, most, judged, relevant, ranks, relevant_ranks, disordered_ranks)

    def within(self, depth: int) -> int:
        return _down_to(self.ranks, depth)

    def share_beyond(self, depth: int) -> float:
        return 1 - self.within(depth) / self.judged

    def shows_misses(self, depth: int) -> bool:
        """Whether relevant documents lie below this rank more often than drift would explain."""
        missed = self.relevant - _down_to(self.relevant_ranks, depth)
        return missed > max(STRAYS, self.share_beyond(depth)) * self.relevant

    def disordered(self, below: int, depth: int) -> int:
        return _down_to(self.disordered_ranks, depth) - _down_to(self.disordered_ranks, below)


def _running_count(ranks: pl.Series) -> Ranks:
    return np.bincount(ranks.to_numpy(), minlength=1).cumsum()


def _down_to(ranks: Ranks, depth: int) -> int:
    return int(ranks[min(depth, len(ranks) - 1)])
