"""Pick a grid's parameters on some queries, and report on the others."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import polars as pl
from pydantic import Field, model_validator

from harness.checks.findings import best_of_grid
from harness.config.model import MeasureName
from harness.core.digests import digest_of
from harness.core.errors import HarnessError, file_error
from harness.core.figure import Finding
from harness.core.run import Run
from harness.core.spec import File, Spec, config_error
from harness.core.words import count, listed
from harness.experiment.plan import Experiment
from harness.experiment.verdicts import row_of
from harness.formats.text import read_text
from harness.results.report import Report
from harness.results.result import Result, result_of


class Tune(Spec):
    measure: MeasureName | None = None
    dev: float = Field(0.5, gt=0, lt=1)
    seed: int = 0
    dev_queries: File | None = None
    """A given split, one query id a line."""

    @model_validator(mode="after")
    def _one_split(self) -> "Tune":
        if self.dev_queries and (unused := self.model_fields_set & {"dev", "seed"}):
            raise config_error(
                f"'{min(unused)}' does not apply to given `dev_queries`", min(unused)
            )
        return self

    def split(self, queries: Sequence[str]) -> set[str]:
        """The dev queries. A seeded split depends on the ids alone."""
        if self.dev_queries:
            dev = _listed_queries(self.dev_queries, set(queries))
        else:
            shuffled = sorted(queries, key=lambda query: digest_of([self.seed, query]))
            dev = set(shuffled[: round(self.dev * len(queries))])
        if not 0 < len(dev) < len(queries):
            cause = f"the dev split holds {len(dev)} of {count(len(queries), 'query')}"
            raise HarnessError(f"{cause}; tuning needs some to choose on and some to report on")
        return dev


@dataclass(frozen=True)
class Grid:
    name: str
    cells: tuple[Experiment, ...]


def label_best(report: Report, grid: Grid) -> Report:
    """Qualify, for each measure, the cell that these same queries would pick."""
    rows = [row for cell in grid.cells if (row := row_of(report, cell))]
    wins: dict[str, list[str]] = {}
    for measure in grid.cells[0].measures:
        values = {
            row.system: v for row in rows if (v := row.figures[measure.name].value) is not None
        }
        if len(values) > 1:
            wins.setdefault(max(values, key=values.__getitem__), []).append(measure.name)
    message = f"it is the best of {len(rows)} settings on the queries that chose it."
    remedy = "To choose on some queries and report on the others, add `tune: {dev: 0.5}`."
    results = tuple(
        row.with_findings(
            [
                Finding(
                    best_of_grid.CODE,
                    row.system,
                    message,
                    remedy,
                    dict.fromkeys(wins[row.system], "qualified"),
                )
            ]
        )
        if row in rows and row.system in wins
        else row
        for row in report.results
    )
    return replace(report, results=results)


def tuned(report: Report, grids: Sequence[Grid], tune: Tune) -> tuple[Report, list[Experiment]]:
    """One dataset's rows on the held-out queries, and the cell that now stands for each grid."""
    rows = {grid: [row for cell in grid.cells if (row := row_of(report, cell))] for grid in grids}
    first = next((row for group in rows.values() for row in group if row.scored), None)
    if first is None or first.scored is None:
        return report, [cell for grid in grids for cell in grid.cells]
    queries = first.scored.key.queries
    dev, measure = tune.split(queries), tune.measure or grids[0].cells[0].measures[0].name
    names, notes, chosen = {}, [], []
    for grid, group in rows.items():
        best = _best(group, measure, dev)
        names[best.system] = f"{grid.name} (tuned)"
        chosen += [replace(c, label=names[c.label]) for c in grid.cells if c.label == best.system]
        notes.append(f"{best.system} is the best of {len(group)} settings by {measure}")
    losers = [
        row for group in rows.values() for row in group if row.system not in names and row.scored
    ]
    results = tuple(
        _held_out(row, dev, names.get(row.system, row.system))
        if row.dataset == first.dataset
        else row
        for row in report.results
        if row not in losers
    )
    note = (
        f"{first.dataset}: {listed(notes)} on {count(len(dev), 'dev query')}; "
        f"every row is scored on the other {len(queries) - len(dev):,}."
    )
    return replace(report, results=results, notes=(*report.notes, note)), chosen


def _best(rows: Sequence[Result], measure: str, dev: Collection[str]) -> Result:
    figures = [(row, values) for row in rows if (values := row.figures[measure].per_query)]
    if not figures:
        raise HarnessError(f"cannot tune on {measure}: it is withheld, or not a mean over queries")
    return max(figures, key=lambda pair: fmean(pair[1][query] for query in sorted(dev)))[0]


def _held_out(row: Result, dev: Collection[str], name: str) -> Result:
    if (scored := row.scored) is None:
        return row
    kept, key = ~pl.col("query").is_in(list(dev)), scored.key
    sample = None if key.sample is None else key.sample.filter(kept)
    key = replace(key, table=key.table.filter(kept), sample=sample)
    part = result_of(replace(scored, system=name, run=Run(scored.run.table.filter(kept)), key=key))
    held_out = replace(
        row,
        system=name,
        queries=part.queries,
        figures=part.figures,
        findings=part.findings,
        scored=part.scored,
    )
    # What all the queries showed stays true of some, though fewer may not prove it again.
    found = {finding.code for finding in part.findings}
    return held_out.with_findings(
        replace(f, system=f.system and name) for f in row.findings if f.code not in found
    )


def _listed_queries(path: Path, known: Collection[str]) -> set[str]:
    lines = [line.strip() for line in read_text(path).split("\n")]
    for number, query in enumerate(lines, 1):
        if query and query not in known:
            raise file_error(path, number, f"the key has no query '{query}'; list one id a line")
    return set(filter(None, lines))
