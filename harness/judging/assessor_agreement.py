"""Agreement between the judges of a key, on the pairs that both graded."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import combinations

from harness.core.frozen import frozen
from harness.core.key import Assessor
from harness.data.keys.final_grades import standing
from harness.data.keys.judgment_log import Entry

JudgeId = tuple[Assessor, str]


@frozen
class Agreement:
    first: str
    second: str
    pairs: int
    same: float
    """The share of the pairs with equal grades."""
    kappa: float | None
    binary_kappa: float | None
    """Kappa on relevant or not, for judges whose scales differ."""


def agreements(log: Iterable[Entry], relevance_level: int = 1) -> list[Agreement]:
    shared: dict[tuple[JudgeId, JudgeId], list[tuple[int, int]]] = defaultdict(list)
    for entries in standing(log).values():
        for a, b in combinations(sorted(entries, key=lambda entry: str(entry.judge)), 2):
            shared[a.judge, b.judge].append((a.grade or 0, b.grade or 0))
    editions = Counter(assessor for assessor, _ in {judge for both in shared for judge in both})

    def name(assessor: Assessor, edition: str) -> str:
        which = f" ({edition})" if edition and editions[assessor] > 1 else ""
        return f"{assessor.kind} {assessor.name}{which}"

    found = (_measured(name(*a), name(*b), g, relevance_level) for (a, b), g in shared.items())
    return sorted(found, key=lambda agreement: (agreement.first, agreement.second))


def cohen_kappa(first: Sequence[Hashable], second: Sequence[Hashable]) -> float | None:
    """How far two judges agree beyond chance. None if both gave one and the same label to all."""
    n, counts = len(first), Counter(second)
    same = sum(a == b for a, b in zip(first, second, strict=True))
    by_chance = sum(counts[label] for label in first)
    return None if by_chance == n * n else (same * n - by_chance) / (n * n - by_chance)


def _measured(first: str, second: str, grades: list[tuple[int, int]], level: int) -> Agreement:
    a, b = zip(*grades, strict=True)
    same = sum(x == y for x, y in grades) / len(grades)
    binary = cohen_kappa([x >= level for x in a], [y >= level for y in b])
    return Agreement(first, second, len(grades), same, cohen_kappa(a, b), binary)
