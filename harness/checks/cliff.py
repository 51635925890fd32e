"""The mark that a run leaves on a key built from it: judged documents stop dead at some rank."""

from dataclasses import dataclass
from math import exp, lgamma, log

import polars as pl

from harness.checks.subject import Subject


@dataclass(frozen=True)
class Cliff:
    depth: int
    within: int
    """Judged documents down to that rank."""
    judged: int

    def described(self) -> str:
        share = "all" if self.within == self.judged else f"{self.within:,} of"
        return f"{share} its {self.judged:,} judged documents lie there, and then they stop dead"


def find_cliff(subject: Subject) -> Cliff | None:
    judged = subject.key.table.filter(pl.col("grade") >= 0).height
    ranks = subject.hits.filter(pl.col("grade") >= 0)["rank"].to_numpy()
    for depth in (3, 5, 10, 20, 25, 50, 100):
        within = int((ranks <= depth).sum())
        band, beyond = within - int((ranks <= depth / 2).sum()), judged - within
        if beyond <= 0.05 * judged and at_most(beyond, band + beyond, 0.25) < 0.001:
            return Cliff(depth, within, judged)
    return None


def at_most(k: int, n: int, p: float) -> float:
    """The binomial's lower tail. scipy takes longer to import than a small score may run."""
    ways = (lgamma(n + 1) - lgamma(i + 1) - lgamma(n - i + 1) for i in range(k + 1))
    return sum(exp(way + i * log(p) + (n - i) * log(1 - p)) for i, way in enumerate(ways))
