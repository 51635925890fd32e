"""The one call to pytrec_eval.

Its time goes into copying and sorting ids, so it gets graded rankings: each is the same list
of placeholders, and the judgments say which places hold what.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from threading import Lock

from pytrec_eval_ext import RelevanceEvaluator

from harness.scoring.graded_rankings import GradedRanking

Judgments = dict[str, dict[str, int]]
Rankings = dict[str, dict[str, float]]

_BATCH = 50_000
"""Documents in one call: pytrec_eval copies all that it is given before it scores any."""

_ONE_AT_A_TIME = Lock()
"""trec_eval keeps its measures' parameters and its scratch space in globals."""


def as_asked(names: Collection[str]) -> set[str]:
    """Measures as trec_eval is asked for them, from the names that it prints: `P.5,10`."""
    parameters: dict[str, list[str]] = defaultdict(list)
    for name in sorted(names):
        base, _, last = name.rpartition("_")
        parameters[base if last[0].isdigit() else name] += [last] * last[0].isdigit()
    return {f"{base}.{','.join(each)}" if each else base for base, each in parameters.items()}


def evaluate(
    graded_rankings: Sequence[GradedRanking], asked: set[str], **settings: int
) -> list[Mapping[str, float]]:
    """The values of these measures of trec_eval on each ranking, in order.

    It skips pytrec_eval's wrapper, which reorders parameters and cuts off those with = or -.
    """
    scored: dict[str, dict[str, float]] = {}
    for judgments, run in _batches(graded_rankings):
        with _ONE_AT_A_TIME:
            scored |= RelevanceEvaluator(judgments, asked, **settings).evaluate(run)
    return [scored[str(number)] for number in range(len(graded_rankings))]


def _batches(graded_rankings: Sequence[GradedRanking]) -> Iterator[tuple[Judgments, Rankings]]:
    """Shortest first, so that each ranking is a quick copy of the last, and a little longer."""
    sizes = [each.returned + sum(size for _, size in each.in_key) for each in graded_rankings]
    # The same width throughout, so that both of trec_eval's sorts meet sorted input.
    first = 10 ** len(str(max(sizes, default=0)))
    ids = list(map(str, range(first, first + max(sizes, default=0) + 1)))
    ranking: dict[str, float] = {}
    judgments: Judgments = {}
    run: Rankings = {}
    held = 0
    for number in sorted(range(len(graded_rankings)), key=lambda n: graded_rankings[n].returned):
        graded = graded_rankings[number]
        for slot in range(len(ranking) + 1, graded.returned + 1):
            ranking[ids[slot]] = -float(slot)
        judgments[str(number)], run[str(number)] = _judgments(graded, ids), ranking.copy()
        if (held := held + sizes[number]) >= _BATCH:
            yield judgments, run
            judgments, run, held = {}, {}, 0
    if run:
        yield judgments, run


def _judgments(graded: GradedRanking, ids: Sequence[str]) -> dict[str, int]:
    """The grades at their places, and the key's other documents past the ranking's end."""
    judgments = dict(zip(map(ids.__getitem__, graded.slots), graded.grades, strict=True))
    start = graded.returned + 1
    for grade, size in graded.in_key:
        missed = size - graded.grades.count(grade)
        judgments.update(dict.fromkeys(ids[start : start + missed], grade))
        start += missed
    return judgments
