"""The time and the cost of a run's queries, which play no part in reproduction."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from math import ceil
from statistics import median
from time import perf_counter

from harness.core.frozen import frozen
from harness.core.parallel import batches

TIMED_QUERIES = 50
"""How many queries a system that works in batches is asked one at a time."""


@frozen
class Usage:
    seconds: Mapping[str, float] = field(default_factory=dict)
    """By query. A query that was not timed is taken to need the median."""
    cost: Mapping[str, float] = field(default_factory=dict)
    """The sum over all queries, by unit."""
    batch: int = 1
    """The most queries that ran together, and share that time equally."""

    @classmethod
    def shared(cls, queries: Collection[str], seconds: float) -> "Usage":
        return cls(dict.fromkeys(queries, seconds / (len(queries) or 1)), {}, len(queries) or 1)

    def __add__(self, other: "Usage") -> "Usage":
        """The usage of two stages, one after the other."""
        timed = [(u.seconds, median(u.seconds.values())) for u in (self, other) if u.seconds]
        seconds = {
            query: sum(times.get(query, usual) for times, usual in timed)
            for query in {*self.seconds, *other.seconds}
        }
        return Usage(seconds, total([self.cost, other.cost]), max(self.batch, other.batch))


def total(costs: Iterable[Mapping[str, float]]) -> dict[str, float]:
    sums: dict[str, float] = defaultdict(float)
    for cost in costs:
        for unit, amount in cost.items():
            sums[unit] += amount
    return dict(sums)


def timed_batches(
    queries: Sequence[str], size: int, seconds: dict[str, float]
) -> Iterator[list[str]]:
    """Batches of the queries, and then a sample one at a time, whose work goes into `seconds`."""
    ordered = sorted(queries)
    sample = dict.fromkeys(ordered[:: ceil(len(ordered) / TIMED_QUERIES) or 1])
    yield from batches((query for query in queries if query not in sample), size)
    for number, query in enumerate(sample):
        start = perf_counter()
        yield [query]
        if number or len(sample) == 1:  # The first may include a start-up.
            seconds[query] = perf_counter() - start
