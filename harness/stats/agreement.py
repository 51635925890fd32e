"""How far two judges agree beyond chance."""

from collections import Counter
from collections.abc import Hashable, Sequence


def cohen_kappa(first: Sequence[Hashable], second: Sequence[Hashable]) -> float | None:
    """None when both gave one and the same label throughout, which chance explains in full."""
    n, counts = len(first), Counter(second)
    same = sum(a == b for a, b in zip(first, second, strict=True))
    by_chance = sum(counts[label] for label in first)
    return None if by_chance == n * n else (same * n - by_chance) / (n * n - by_chance)
