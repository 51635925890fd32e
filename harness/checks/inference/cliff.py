"""The mark that a run leaves on a key built from it: judged documents stop dead at some rank.

docs/audit.md gives the reasons for these thresholds, and what they catch on real collections.
"""

from dataclasses import dataclass
from math import exp, lgamma, log

import polars as pl

from harness.checks.inference.family import STRAYS
from harness.checks.inference.spread import Spread
from harness.checks.judged import lists_non_relevant, top_slots
from harness.scoring.scored_run import ScoredRun

DEPTHS = (*range(3, 31), 35, 40, 45, 50, 60, 75, 100)
NATURAL_TAIL = 0.25
"""Of an honest key's documents below rank d/2, at least this share lies below rank d too."""
USUAL_TAIL, SHALLOW, NEXT_TO_NONE = 1 / 3, 30, 2
"""Less proof is asked of a key that ends early and cleanly, and lacks some of the run's queries."""
EDGE_TAIL = 0.5
"""Of an honest key's documents below rank 4d/5, at least this share lies below rank d too."""
SIGNIFICANCE = 0.001
FEWEST_JUDGED = 25
SAME_LIST = 0.7
"""The overlap from which two top lists are taken for versions of one system."""
LEAST_DISORDER = 0.15
FEWEST_PERFECT = 20
FULL_HEAD, SOLID_TOP = 0.9, 0.6
"""Shares of the first results, and of all down to the cliff, that are judged."""


@dataclass(frozen=True)
class Cliff:
    depth: int
    within: int
    """Judged documents down to that rank."""
    judged: int

    def described(self) -> str:
        share = "all" if self.within == self.judged else f"{self.within:,} of"
        return f"{share} its {self.judged:,} judged documents lie there"


def find_cliff(scored: ScoredRun) -> Cliff | None:
    spread = Spread.of(scored)
    if spread.judged < FEWEST_JUDGED:
        return None
    lacks_queries = len(scored.run.queries) > spread.queries
    depth = _same_lists(scored, spread) or _sudden_end(spread, lacks_queries)
    if depth is None or _ends_with_the_corpus(scored, depth) or _fuses_a_pool(scored, depth):
        return None
    return Cliff(depth, spread.within(depth), spread.judged)


def _same_lists(scored: ScoredRun, spread: Spread) -> int | None:
    """Every query has the same number of judgments, and they are mostly the run's top that many."""
    size = spread.most_for_a_query
    if size < DEPTHS[0] or spread.judged < (1 - STRAYS) * size * spread.queries:
        return None
    if not lists_non_relevant(scored.key):
        # A perfect system looks the same, so this takes more queries and yields to a declaration.
        plain = spread.queries >= FEWEST_PERFECT and not scored.key.lineage.declared
        return size if plain and spread.share_beyond(size) == 0 else None
    if spread.share_beyond(size) > 1 - SAME_LIST or spread.shows_misses(size):
        return None
    # What a newer version has pushed out of its top is not far below, if the run goes that far.
    deepest = scored.run.table.select(pl.max("rank")).item()
    nearby = deepest < 3 * size or spread.share_beyond(3 * size) <= STRAYS
    return size if deepest >= size and nearby else None


def _sudden_end(spread: Spread, lacks_queries: bool) -> int | None:
    """The rank after which judged documents end more sharply than they would thin out."""
    chances = {}
    for depth in DEPTHS:
        if spread.share_beyond(depth) > STRAYS or spread.shows_misses(depth):
            continue
        beyond = spread.judged - spread.within(depth)
        band = spread.within(depth) - spread.within(depth // 2)
        suspect = lacks_queries and depth <= SHALLOW and beyond <= NEXT_TO_NONE
        chance = at_most(beyond, band + beyond, USUAL_TAIL if suspect else NATURAL_TAIL)
        if depth > SHALLOW and spread.relevant == spread.judged:
            # A fusion's ranking of its inputs' pool fades out about here, but has no edge.
            edge = spread.within(depth) - spread.within(depth * 4 // 5)
            chance = max(chance, at_most(beyond, edge + beyond, EDGE_TAIL))
        # Without disorder, it is a very good system that has run out of relevant documents.
        if chance < SIGNIFICANCE and spread.disordered(depth // 2, depth) >= LEAST_DISORDER * band:
            chances[depth] = chance, beyond - band
    return min(chances, key=chances.__getitem__, default=None)


def _fuses_a_pool(scored: ScoredRun, depth: int) -> bool:
    """A fusion ranks all of its inputs' pool early too, but among much that nobody judged."""
    if not lists_non_relevant(scored.key):
        return False
    head, top = (top_slots(scored, d)["grade"] for d in (1, depth))
    return head.count() >= FULL_HEAD * len(head) and top.count() < SOLID_TOP * len(top)


def _ends_with_the_corpus(scored: ScoredRun, depth: int) -> bool:
    known: set[str] = set()
    for docs in (scored.key.table["doc"], scored.run.table["doc"]):
        known.update(docs.head(100_000).unique())
        if len(known) >= 2 * depth:
            return False
    return True


def at_most(k: int, n: int, p: float) -> float:
    """The binomial's lower tail. scipy takes longer to import than a small score may run."""
    ways = (lgamma(n + 1) - lgamma(i + 1) - lgamma(n - i + 1) for i in range(k + 1))
    return sum(exp(way + i * log(p) + (n - i) * log(1 - p)) for i, way in enumerate(ways))
