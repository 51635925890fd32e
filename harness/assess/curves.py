"""A measure by cutoff or by characters read, each point checked like any other figure."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import product

import polars as pl

from harness.assess.checks.findings import best_of_grid, unequal_text
from harness.assess.result import Result, result_of
from harness.core.figure import Figure, Finding
from harness.core.workers import at_hand, prefetch
from harness.scoring.measures import Measure
from harness.scoring.measures.sets import MicroRecall, Precision, Recall
from harness.scoring.measures.spans import SpanRecall

CUTOFFS = (1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 500, 1000)
LENGTHS = (250, 500, 1000, 2000, 4000, 8000, 16000, 32000)
_ON_ONE_FIGURE = (best_of_grid.CODE, unequal_text.CODE)

Curve = Mapping[int, Figure]
"""Figures by their place on the x axis."""
Tracer = Callable[[Result, Measure], list[Curve]]


def readings(results: Sequence[Result]) -> list[Measure]:
    """P@1 under each rule of relevance that the rows' measures have, such as their own level."""
    found = [
        Precision(1, rel=None if m.rel == s.relevance_level else m.rel, judged_only=m.judged_only)
        for s in (result.scored for result in results if result.scored)
        for m in s.measures
        if not m.graded and m.lowest_grade(1)
    ]
    return [*dict.fromkeys(found)] or [Precision(1)]


def by_cutoff(result: Result, like: Measure | None = None) -> list[Curve]:
    """Precision and recall, down to the run's depth. Recall is pooled when the key is a sample."""
    if (scored := result.scored) is None:
        return []
    depth, like = scored.run.table.select(pl.max("rank")).item(), like or Precision(1)
    lines = [
        {k: family(k, rel=like.rel, judged_only=like.judged_only) for k in CUTOFFS if k <= depth}
        for family in (Precision, Recall if scored.key.sample is None else MicroRecall)
    ]
    return _curves(result, lines)


@contextmanager
def by_cutoff_ahead(results: Sequence[Result], ways: Sequence[Measure]) -> Iterator[Tracer]:
    """`by_cutoff` for these rows, on which a worker starts at once if one is at hand."""
    places = {id(result): place for place, result in enumerate(results)}
    jobs = [*product(places.values(), ways)]
    # Each worker takes a copy of all the rows, and would load a corpus anew.
    workers = 0 if any(r.scored and r.scored.dataset for r in results) else min(1, at_hand())
    with prefetch(partial(_by_cutoff_of, results), jobs, workers) as finished:
        yield lambda row, like: finished.get((places[id(row)], like)) or by_cutoff(row, like)


def _by_cutoff_of(results: Sequence[Result], job: tuple[int, Measure]) -> list[Curve]:
    return by_cutoff(results[job[0]], job[1])


def by_length(result: Result, like: Measure) -> list[Curve]:
    """Recall by the characters read, if the row has a measure of passages."""
    if not (result.scored and any(measure.reads_passages for measure in result.scored.measures)):
        return []
    return _curves(result, [{chars: SpanRecall(chars=chars, rel=like.rel) for chars in LENGTHS}])


def further_figures(result: Result, measures: Sequence[Measure]) -> Mapping[str, Figure] | None:
    """Other measures of the run. None if it has a figure withheld for more than the checks see."""
    if result.scored is None:
        return None
    wanted = tuple(dict.fromkeys((*result.scored.measures, *measures)))
    checked = result_of(result.scored.scored_by(wanted))
    withheld = (name for name, figure in result.figures.items() if figure.status == "withheld")
    if any(checked.figures.get(name, Figure("reported")).status != "withheld" for name in withheld):
        return None
    seen = {finding.code for finding in checked.findings}
    unseen = (f for f in result.findings if f.code not in seen)
    return checked.with_findings(_extended(f, result, wanted) for f in unseen).figures


def _extended(finding: Finding, result: Result, measures: Sequence[Measure]) -> Finding:
    """A finding on the run itself, such as text that a model cut, touches other measures too."""
    if finding.code in _ON_ONE_FIGURE or finding.effects.keys() != result.figures.keys():
        return finding
    return replace(finding, effects={measure.name: "qualified" for measure in measures})


def _curves(result: Result, lines: Sequence[Mapping[int, Measure]]) -> list[Curve]:
    figures = further_figures(result, [measure for line in lines for measure in line.values()])
    return [{x: figures[m.name] for x, m in line.items()} for line in lines] if figures else []
