"""Where a key's judged documents lie in a run. One that the run lacks is below every rank."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from harness.checks.family import STRAYS
from harness.checks.judged import JUDGED
from harness.checks.subject import Subject

Ranks = NDArray[np.uint32]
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
    def of(cls, subject: Subject) -> Self:
        answered = pl.col("query").is_in(subject.run.queries)
        sizes = subject.key.table.lazy().filter(JUDGED, answered).group_by("query")
        sizes = sizes.agg(pl.len(), relevant=_RELEVANT.sum())
        totals = sizes.select(
            queries=pl.len(), most=pl.max("len"), all=pl.sum("len"), relevant=pl.sum("relevant")
        )
        queries, most, judged, relevant = totals.collect().row(0)
        hits = subject.hits.filter(JUDGED)
        disordered = pl.col("rank") > _RELEVANT.cum_sum().over("query")
        kinds = (hits, hits.filter(_RELEVANT), hits.filter(disordered))
        ranks, relevant_ranks, disordered_ranks = (np.sort(k["rank"].to_numpy()) for k in kinds)
        return cls(queries, most or 0, judged, relevant, ranks, relevant_ranks, disordered_ranks)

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


def _down_to(ranks: Ranks, depth: int) -> int:
    return int(np.searchsorted(ranks, depth, side="right"))
