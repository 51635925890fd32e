"""Precision and recall by cutoff, each point checked like any other figure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from harness.core.figure import Figure
from harness.results.result import Result, result_of
from harness.scoring.measures import Measure
from harness.scoring.measures.sets import MicroRecall, Precision, Recall

CUTOFFS = (1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 500, 1000)


@dataclass(frozen=True)
class Curves:
    precision: Mapping[int, Figure]
    recall: Mapping[int, Figure]
    """Pooled over queries when the key is a sample."""


def curves(result: Result) -> Curves | None:
    """Down to the run's depth. None when nothing more may be worked out from this run."""
    scored = result.scored
    if scored is None:
        return None
    depth = scored.run.table.select(pl.max("rank")).item()
    cutoffs = [k for k in CUTOFFS if k <= depth]
    families = (Precision, Recall if scored.key.sample is None else MicroRecall)
    precision, recall = ({k: family(k) for k in cutoffs} for family in families)
    figures = further_figures(result, [*precision.values(), *recall.values()])
    if figures is None:
        return None
    return Curves(*({k: figures[m.name] for k, m in line.items()} for line in (precision, recall)))


def further_figures(result: Result, measures: Sequence[Measure]) -> Mapping[str, Figure] | None:
    """Other measures of the run. None if it has a figure withheld for more than the checks see."""
    if result.scored is None:
        return None
    wanted = tuple(dict.fromkeys((*result.scored.measures, *measures)))
    figures = result_of(replace(result.scored, measures=wanted)).figures
    withheld = (name for name, figure in result.figures.items() if figure.status == "withheld")
    if any(name not in figures or figures[name].status != "withheld" for name in withheld):
        return None
    return figures
