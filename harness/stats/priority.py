"""A draw with unequal, known chances, which can grow and can be cut short: priority sampling.

Each pair has a size, and a random number that depends only on the seed and its two ids. Its
priority is the number over the size. The pairs below a threshold are drawn, so a pair's chance is
its size times the threshold. A higher threshold only adds pairs, and the first pairs by priority
are a draw of their own, whose threshold is the next priority.
"""

from collections.abc import Iterable, Sequence
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Flags, Floats
from harness.core.frozen import frozen

SPARE = 0.1
"""Of the mean size, added to each, so that a system which nobody aimed at has its chances too."""
AGREED = 0.05
"""What each system's own figure counts for, beside their differences, in a draw for a verdict."""
REJECTED = 0.5
"""Models err towards leniency, so a pair that one calls irrelevant is less often wrong."""


@frozen(eq=False)
class Round:
    """One request for pairs. A pair of size 0 has no part in it."""

    seed: int
    numbers: Floats
    sizes: Floats
    threshold: float

    @classmethod
    def adding(cls, more: int, taken: Flags, seed: int, numbers: Floats, sizes: Floats) -> "Round":
        """The round that draws `more` pairs beyond those `taken`, or all that are left."""
        left = np.sort(numbers[~taken] / sizes[~taken])
        threshold = left[more] if more < len(left) else 2 / sizes.min()
        return cls(seed, numbers, sizes, float(threshold))

    @property
    def priorities(self) -> Floats:
        priorities = np.full(len(self.sizes), np.inf)
        np.divide(self.numbers, self.sizes, out=priorities, where=self.sizes > 0)
        return priorities

    def order(self, taken: Flags) -> NDArray[np.intp]:
        """The pairs that it adds, as they are to be graded."""
        priorities = self.priorities
        added = np.flatnonzero((priorities < self.threshold) & ~taken)
        return added[np.argsort(priorities[added], kind="stable")]


def random_numbers(pairs: Iterable[tuple[str, str]], seed: int) -> Floats:
    seeded, digests = blake2b(f"{seed}\t".encode(), digest_size=8), bytearray()
    for query, doc in pairs:
        state = seeded.copy()  # In half the time that a new one takes.
        state.update(f"{query}\t{doc}".encode())
        digests += state.digest()
    return np.asarray((np.frombuffer(digests, "<u8") >> np.uint64(11)) / 2.0**53)


def sizes_for(weights: Sequence[Floats], rejected: Flags, verdict: bool = False) -> Floats:
    """The sizes that narrow the figures and their differences most, as in Neyman's allocation.

    `weights` has a matrix for each measure, with a row for each system and a column for each pair.
    """
    squares = np.zeros(len(rejected))
    for matrix in weights:
        squares += (AGREED if verdict else 1) * (matrix**2).mean(axis=0)
        squares += 2 * matrix.var(axis=0, ddof=1) if len(matrix) > 1 else 0
    sizes = np.sqrt(squares)
    relative = sizes / sizes.mean() + SPARE if sizes.any() else np.ones(len(sizes))
    return np.where(rejected, relative * REJECTED, relative)


def orders(rounds: Sequence[Round]) -> list[NDArray[np.intp]]:
    """The pairs that each round added."""
    found, taken = [], np.zeros(len(rounds[0].sizes) if rounds else 0, dtype=bool)
    for each in rounds:
        found.append(each.order(taken))
        taken[found[-1]] = True
    return found


def as_far_as_graded(rounds: Sequence[Round], graded: Flags) -> tuple[Flags, Floats]:
    """Which pairs are drawn, and every pair's chance, with each round cut where grading stopped.

    That is where its graded pairs outnumber the others most. Those others were skipped.
    """
    drawn = np.zeros(len(graded), dtype=bool)
    by_seed: dict[int, Floats] = {}
    for each, order in zip(rounds, orders(rounds), strict=True):
        lead = np.cumsum([0, *np.where(graded[order], 1, -1)])
        done = len(order) - int(lead[::-1].argmax())
        if done < len(order):
            threshold = each.priorities[order[done]] if done else 0
        else:
            threshold = each.threshold
        drawn |= each.priorities < threshold
        chances = np.minimum(each.sizes * threshold, 1)
        by_seed[each.seed] = np.maximum(by_seed.get(each.seed, 0), chances)
    # Rounds with one seed share their numbers, and those with two are independent.
    return drawn, 1 - np.prod(
        [np.ones(len(graded)), *(1 - each for each in by_seed.values())], axis=0
    )
