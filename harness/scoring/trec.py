"""The one call to pytrec_eval.

Its time goes into copying and sorting ids, so it gets outlines: every ranking is the same list
of placeholders, and the judgments say which places hold what.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import pytrec_eval

from harness.scoring.measures import MAX_CUTOFF, Measure
from harness.scoring.outlines import Outline

MAX_GRADE = 1_000_000
"""trec_eval allocates a counter for every grade up to the highest."""

_BATCH = 50_000
"""Documents in one call: pytrec_eval copies all that it is given before it scores any."""


def evaluate(
    outlines: Collection[Outline], measures: Sequence[Measure]
) -> dict[Measure, list[float]]:
    """Each measure's value on each outline, in order. They are already cut to its cutoff."""
    names = {measure: _trec_name(measure) for measure in measures}
    values: dict[Measure, list[float]] = {measure: [] for measure in measures}
    if not (outlines and measures):
        return values
    # The same width throughout, so that both of trec_eval's sorts meet sorted input.
    room = max(map(_size, outlines))
    ids = [str(number) for number in range(10 ** len(str(room)), 10 ** len(str(room)) + room + 1)]
    ranking = {doc: -float(slot) for slot, doc in enumerate(ids) if slot}
    for batch in _batches(outlines):
        judgments = {str(n): _judgments(outline, ids) for n, outline in enumerate(batch)}
        run = {str(n): dict(islice(ranking.items(), o.returned)) for n, o in enumerate(batch)}
        scored = pytrec_eval.RelevanceEvaluator(judgments, set(names.values())).evaluate(run)
        for measure, name in names.items():
            values[measure] += (scored[query][name] for query in run)
    return values


def _trec_name(measure: Measure) -> str:
    return str(measure.traits.trec_name).format(k=measure.cutoff or MAX_CUTOFF)


def _size(outline: Outline) -> int:
    return outline.returned + sum(size for _, size in outline.in_key)


def _batches(outlines: Collection[Outline]) -> Iterator[list[Outline]]:
    batch, size = [], 0
    for outline in outlines:
        batch.append(outline)
        size += _size(outline)
        if size >= _BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _judgments(outline: Outline, ids: Sequence[str]) -> dict[str, int]:
    """The grades at their places, and the key's other documents past the ranking's end."""
    judgments = dict(zip(map(ids.__getitem__, outline.slots), outline.grades, strict=True))
    start = outline.returned + 1
    for grade, size in outline.in_key:
        missed = size - outline.grades.count(grade)
        judgments.update(dict.fromkeys(ids[start : start + missed], grade))
        start += missed
    return judgments
