"""The mark that a run leaves on a key built from it: judged documents stop dead at some rank.

Either of two signs is enough. docs/validation.md has what they catch.

- The same lists: most queries have n judgments, and those lie in the run's top n. A perfect system
  looks like this on a key that lists only relevant documents, so such a key needs more proof.
- A sudden end: next to no judged documents lie beyond some rank, too few for a natural tail. Those
  that the run lacks count as beyond.

A key that shows a sign but for a few added documents is marked as added to, and recall on it is
only qualified. These honest cases show a sign too, and are let through:

- a published key that was topped up with the run's results, and so still shows the run's misses;
- a nearly perfect ranking that runs out of relevant documents;
- a corpus that is less than twice as large as the depth;
- a fusion on its inputs' pool: its first results are judged, and much of the rest is not;
- a deep key made from attributes: it has a count that nobody would choose as a depth, or whole
  groups of documents are judged for the very same queries;
- a deep run that ends at that rank, and lacks some relevant documents.
"""

from collections import Counter
from math import exp, lgamma, log
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from harness.assess.checks.inference.family import FEWEST_PERFECT, STRAYS
from harness.assess.checks.judged import corpus_size, depth_of, lists_non_relevant, top_slots
from harness.core.frozen import frozen
from harness.core.key import Key
from harness.scoring.graded_rankings import Grading, tallies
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
FULL_HEAD, SOLID_TOP = 0.9, 0.6
"""Shares of the first results, and of all down to the cliff, that are judged."""
USUAL_SHARE = 0.5
"""The share of queries that still have the pool's depth in judgments once a key is edited."""
MOST_ADDED = 0.15
"""The share of a key that may lie outside one run's top, for it to count as lightly edited."""


Ranks = NDArray[np.int64]
"""At index d, how many documents lie at rank d or above."""


@frozen
class Spread:
    """Where a key's judged documents lie in a run. One that the run lacks is below every rank."""

    queries: int
    """How many of the key's queries the run answers. The other fields count only those."""
    usual_size: int
    """The commonest number of judgments for a query."""
    of_usual_size: int
    judged: int
    relevant: int
    ranks: Ranks
    relevant_ranks: Ranks
    disordered_ranks: Ranks
    """The ranks of the judged documents that are not in an unbroken lead of relevant ones."""

    @classmethod
    def of(cls, scored: ScoredRun) -> Self:
        sizes, relevant = _sizes(scored, 0), sum(_sizes(scored, 1))
        usual, alike = max(Counter(sizes).items(), key=lambda kind: kind[::-1], default=(0, 0))
        ranks, grades = (scored.hits[column].to_numpy() for column in ("rank", "grade"))
        found, query = ranks[grades > 0], scored.hits["query"].rle_id().to_numpy()[grades > 0]
        astray = found[found > np.arange(len(found)) - query.searchsorted(query) + 1]
        kinds = (ranks[grades >= 0], found, np.concatenate([astray, ranks[grades == 0]]))
        running = (np.bincount(kind, minlength=1).cumsum() for kind in kinds)
        return cls(len(sizes), usual, alike, sum(sizes), relevant, *running)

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


def _sizes(scored: ScoredRun, lowest: int) -> list[int]:
    """For each query that the run answers, how many documents have at least this grade, if any."""
    counted = tallies(scored.key, Grading(lowest))
    return [size for query in scored.run.queries for _, size in counted.get(query, ())]


def _down_to(ranks: Ranks, depth: int) -> int:
    return int(ranks[min(depth, len(ranks) - 1)])


@frozen
class Cliff:
    depth: int
    within: int
    """Judged documents down to that rank."""
    judged: int
    added_to: bool = False
    """Whether relevant documents lie below the cliff too, so that the key is not that top alone."""

    def described(self) -> str:
        share = "all" if self.within == self.judged else f"{self.within:,} of"
        return f"{share} its {self.judged:,} judged documents lie there"


def find_cliff(scored: ScoredRun) -> Cliff | None:
    judged = sum(_sizes(scored, 0))
    if judged < FEWEST_JUDGED or scored.hits.height < SAME_LIST * judged:
        return None
    spread = Spread.of(scored)
    lacks_queries = len(scored.run.all_queries) > spread.queries
    depth = _same_lists(scored, spread) or _sudden_end(spread, lacks_queries)
    edited = depth is None and not lists_non_relevant(scored.key)
    depth = _edge_despite_additions(spread, depth_of(scored.run)) if edited else depth
    if depth is None or corpus_size(scored) < 2 * depth or _fuses_a_pool(scored, depth):
        return None
    # At the end of a deep run, a few documents beyond it are plain misses, and not drift.
    misses = depth >= depth_of(scored.run) and spread.relevant == spread.judged > spread.within(
        depth
    )
    if depth > SHALLOW and (misses or _judges_classes(scored.key)):
        return None
    return Cliff(depth, spread.within(depth), spread.judged, edited or spread.shows_misses(depth))


def _same_lists(scored: ScoredRun, spread: Spread) -> int | None:
    """The number n, if most queries have n judgments and those are the run's top n."""
    size = spread.usual_size
    if not is_a_chosen_depth(size) or spread.of_usual_size < USUAL_SHARE * spread.queries:
        return None
    if not lists_non_relevant(scored.key):
        # A perfect system looks the same, so this takes more queries and yields to a declaration.
        plain = spread.queries >= FEWEST_PERFECT and not scored.key.lineage.declared
        whole = spread.within(size) == spread.judged >= (1 - STRAYS) * size * spread.queries
        return size if plain and whole else None
    if spread.shows_misses(size):
        return (
            size if spread.share_beyond(size) <= MOST_ADDED and _is_intact(scored, size) else None
        )
    if spread.share_beyond(size) > 1 - SAME_LIST:
        return None
    # What a newer version has pushed out of its top is not far below, if the run goes that far.
    deepest = depth_of(scored.run)
    nearby = deepest < 3 * size or spread.share_beyond(3 * size) <= STRAYS
    return size if deepest >= size and nearby else None


def _is_intact(scored: ScoredRun, depth: int) -> bool:
    """Whether most queries have this top wholly judged, as they do after a few edits."""
    whole = top_slots(scored, depth).group_by("query").agg(pl.col("grade").count() == depth)
    return bool(whole["grade"].sum() >= USUAL_SHARE * whole.height)


def is_a_chosen_depth(size: int) -> bool:
    """Whether someone might judge a top of this size. 96 documents share an attribute instead."""
    return size in DEPTHS or (size > SHALLOW and (size % 10 == 0 or size.bit_count() == 1))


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
        # So solid and deep a top is a class of documents that the run finds, and runs out of.
        if depth > SHALLOW and spread.within(depth) >= SOLID_TOP * depth * spread.queries:
            continue
        if depth > SHALLOW and spread.relevant == spread.judged:
            # A fusion's ranking of its inputs' pool fades out about here, but has no edge.
            edge = spread.within(depth) - spread.within(depth * 4 // 5)
            chance = max(chance, at_most(beyond, edge + beyond, EDGE_TAIL))
        # Without disorder, it is a very good system that has run out of relevant documents.
        if chance < SIGNIFICANCE and spread.disordered(depth // 2, depth) >= LEAST_DISORDER * band:
            chances[depth] = chance, beyond - band
    return min(chances, key=chances.__getitem__, default=None)


def _edge_despite_additions(spread: Spread, deepest: int) -> int | None:
    """The rank at which a list of relevant documents ends, but for a few that lie anywhere."""
    # A key with n documents for every query was not made by judging a top n.
    if spread.queries < FEWEST_PERFECT or spread.of_usual_size == spread.queries:
        return None
    for depth in (depth for depth in DEPTHS if depth <= SHALLOW):
        beyond, ranks = spread.share_beyond(depth), max(2, depth // 4)
        if not 0 < beyond <= 2 * STRAYS:
            continue
        edge = spread.within(depth) - spread.within(depth - ranks)
        next_below = spread.within(depth + ranks) if deepest >= depth + ranks else spread.judged
        near = next_below - spread.within(depth)
        band = spread.within(depth) - spread.within(depth // 2)
        disordered = spread.disordered(depth // 2, depth) >= LEAST_DISORDER * band
        last = spread.within(depth) - spread.within(depth - 1)
        full = beyond <= STRAYS and last >= USUAL_SHARE * spread.queries
        if (disordered or full) and at_most(near, edge + near, NATURAL_TAIL) < SIGNIFICANCE:
            return depth
    return None


def _judges_classes(key: Key) -> bool:
    """Whether documents come in groups that are judged for the very same queries, as by a rule."""
    queries = key.table.sort("query").group_by("doc").agg("query")["query"]
    shared = queries.filter(queries.list.len() > 1)
    return len(queries) <= 2 * len(shared) and 2 * shared.n_unique() <= len(shared)


def _fuses_a_pool(scored: ScoredRun, depth: int) -> bool:
    """Whether the run looks like a fusion on its inputs' pool: judged first, then much unjudged."""
    if not lists_non_relevant(scored.key):
        return False
    head, top = (top_slots(scored, d)["grade"] for d in (1, depth))
    return head.count() >= FULL_HEAD * len(head) and top.count() < SOLID_TOP * len(top)


def at_most(k: int, n: int, p: float) -> float:
    """The binomial's lower tail. scipy takes longer to import than a small score may run."""
    ways = (lgamma(n + 1) - lgamma(i + 1) - lgamma(n - i + 1) for i in range(k + 1))
    return sum(exp(way + i * log(p) + (n - i) * log(1 - p)) for i, way in enumerate(ways))
