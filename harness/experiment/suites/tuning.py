"""Pick a grid's parameters on some queries, and report on the others."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from math import inf
from pathlib import Path

import polars as pl
from pydantic import Field, model_validator

from harness.assess.checks.findings import best_of_grid, unjudged_results
from harness.assess.report import Report
from harness.assess.result import Result
from harness.core.digests import digest_of
from harness.core.errors import HarnessError, file_error
from harness.core.figure import Finding, Status
from harness.core.frozen import frozen
from harness.core.run import Run
from harness.core.spec import File, Spec, config_error
from harness.core.words import count, listed
from harness.data.datasets.spec import DatasetSpec
from harness.experiment.config.model import MeasureName
from harness.formats.text import read_text
from harness.scoring.measures import parse_measure

TUNED = " (tuned)"
"""Ends the name of the row that is chosen from a grid."""


class Tune(Spec):
    measure: MeasureName | None = None
    dev: float = Field(0.5, gt=0, lt=1)
    seed: int = 0
    dev_queries: File | None = None
    """A given split, one query id a line."""

    folds: int | None = Field(None, ge=2)
    choose_on: str | None = None
    """A dataset to choose on, which is then not reported."""

    @model_validator(mode="after")
    def _one_split(self) -> "Tune":
        way = next((w for w in ("choose_on", "dev_queries", "folds") if getattr(self, w)), None)
        used = {"measure", way, "seed" if way == "folds" else None}
        if way and (unused := self.model_fields_set - used):
            raise config_error(f"'{min(unused)}' does not apply to given `{way}`", min(unused))
        return self

    def chooses_on(self, dataset: DatasetSpec) -> bool:
        return bool(self.choose_on) and self.choose_on in (dataset.id, dataset.name, dataset.slug)

    def held_out(self, queries: Sequence[str]) -> list[set[str]]:
        """Sets of queries, each to be scored by a setting chosen without it.

        A seeded split depends on the ids alone.
        """
        shuffled = sorted(queries, key=lambda query: digest_of([self.seed, query]))
        if self.choose_on:
            return [set(queries)]
        if self.folds and self.folds > len(queries):
            raise HarnessError(f"{count(len(queries), 'query')} cannot make {self.folds:,} folds")
        if self.folds:
            return [set(shuffled[fold :: self.folds]) for fold in range(self.folds)]
        dev = set(shuffled[: round(self.dev * len(queries))])
        if self.dev_queries:
            dev = _listed_queries(self.dev_queries, set(queries))
        if not 0 < len(dev) < len(queries):
            cause = f"the dev split holds {len(dev)} of {count(len(queries), 'query')}"
            raise HarnessError(f"{cause}; tuning needs some to choose on and some to report on")
        return [set(queries) - dev]


@frozen
class Grid:
    name: str
    rows: Sequence[Result]


def label_best(report: Report, grid: Grid) -> Report:
    """Qualify, for each measure, the cell that these same queries would pick."""
    wins: dict[str, dict[str, Status]] = {}
    for measure in grid.rows[0].figures if grid.rows else ():
        values = {r.system: v for r in grid.rows if (v := r.figures[measure].value) is not None}
        if len(values) > 1:
            wins.setdefault(max(values, key=values.__getitem__), {})[measure] = "qualified"
    message = f"it is the best of {len(grid.rows)} settings on the queries that chose it."
    remedy = "To choose on some queries and report on the others, add `tune: {dev: 0.5}`."

    def labelled(row: Result) -> Result:
        if row.system not in wins or row.dataset != grid.rows[0].dataset:
            return row
        finding = Finding(best_of_grid.CODE, row.system, message, remedy, wins[row.system])
        return row.with_findings([finding])

    return replace(report, results=tuple(map(labelled, report.results)))


def tuned(
    report: Report, grids: Sequence[Grid], tune: Tune, elsewhere: Sequence[Grid] = ()
) -> tuple[Report, dict[str, str]]:
    """One dataset's rows on the held-out queries, and the new name of each grid's chosen row.

    `elsewhere` holds the same grids on the dataset to choose on, if there is one.
    """
    first = next((row for grid in grids for row in grid.rows if row.scored), None)
    if first is None or first.scored is None:
        return report, {}
    # The dataset to choose on may have measures of its own.
    chooser = next((row for grid in elsewhere for row in grid.rows), first)
    queries, measure = first.scored.key.queries, tune.measure or next(iter(chooser.figures))
    folds = tune.held_out(queries)
    reported, rows, notes = set[str]().union(*folds), {}, []
    for grid, dev in zip(grids, elsewhere or grids, strict=True):
        rivals = [row for row in dev.rows if row.scored]
        names = [_best(rivals, measure, () if elsewhere else fold) for fold in folds if rivals]
        own = {row.system: row for row in grid.rows if row.scored}
        # A cell without a run is reported as that, and no runner-up takes its place.
        if names and own.keys() >= set(names):
            row = _joined([own[name] for name in names], folds, grid.name + TUNED)
            passed_over = [rival for rival in rivals if rival.system not in names]
            rows[names[0]] = row.with_findings(_unjudged_rivals(row, passed_over, measure))
        if names:
            notes.append(_choice(names, len(rivals), measure))
    losers = {row.system for grid in grids for row in grid.rows if row.scored} - rows.keys()
    results = tuple(
        row if row.dataset != first.dataset else rows.get(row.system) or row.on_queries(reported)
        for row in report.results
        if row.dataset != first.dataset or row.system not in losers
    )
    how = _method(tune, len(queries), len(reported))
    said = [f"{first.dataset}: {listed(notes)}{how}."] if notes else []
    renamed = {name: row.system for name, row in rows.items()}
    return replace(report, results=results, notes=(*report.notes, *said)), renamed


def _unjudged_rivals(chosen: Result, rivals: Sequence[Result], measure: str) -> Iterator[Finding]:
    """A setting that finds what nobody judged loses by the key, though it may be the best."""
    code = unjudged_results.CODE
    found = {
        r.system: f for r in rivals for f in r.findings if f.code == code and measure in f.effects
    }
    if found and not any(f.code == code and measure in f.effects for f in chosen.findings):
        message = (
            f"many results of {listed(found, 3)} are unjudged and count as zero, "
            "so the choice may be wrong."
        )
        effects: dict[str, Status] = {measure: "qualified"}
        yield Finding(code, chosen.system, message, next(iter(found.values())).remedy, effects)


def _choice(names: Sequence[str], rivals: int, measure: str) -> str:
    among = f"{count(rivals, 'setting')} by {measure}"
    if len(names) == 1:
        return f"{names[0]} is the best of {among}"
    times = (f"{name} in {count(n, 'fold')}" for name, n in Counter(names).most_common())
    return f"the best of {among} is {listed(times)}"


def _method(tune: Tune, queries: int, reported: int) -> str:
    if tune.choose_on:
        return f" on {tune.choose_on}"
    if tune.folds:
        return "; each query is scored by the setting that the other folds chose"
    dev = count(queries - reported, "dev query")
    return f" on {dev}; every row is scored on the other {reported:,}"


def _best(rows: Sequence[Result], measure: str, held_out: Collection[str]) -> str:
    figures = [(row, values) for row in rows if (values := row.figures[measure].per_query)]
    if not figures:
        raise HarnessError(f"cannot tune on {measure}: it is withheld, or not a mean over queries")
    mean, weights = parse_measure(measure).mean, figures[0][0].weights
    dev = [query for query in figures[0][1] if query not in held_out]
    return max(figures, key=lambda pair: mean({q: pair[1][q] for q in dev}, weights))[0].system


def _joined(rows: Sequence[Result], folds: Sequence[set[str]], name: str) -> Result:
    """Each fold's queries, as the row that was chosen for it answers them."""
    first, queries = rows[0], set[str]().union(*folds)
    if first.scored is None or all(row is first for row in rows):
        return first.on_queries(queries, name)
    parts = [r.scored.on_queries(f).each_run for r, f in zip(rows, folds, strict=True) if r.scored]
    run, *repeats = (
        Run(pl.concat(part.run.as_returned().table for part in each))
        for each in zip(*parts, strict=False)
    )
    scored = replace(first.scored, run=run, repeats=tuple(repeats))
    findings = {f.code: f for row in rows for f in row.findings}
    inputs = first.inputs if all(row.inputs == first.inputs for row in rows) else ()
    joined = replace(first, scored=scored, findings=tuple(findings.values()), inputs=inputs)
    slowest = max(rows, key=lambda row: row.latency.p95_ms if row.latency else inf)
    joined = replace(joined, latency=slowest.latency, cost=slowest.cost)
    # No one record holds this run.
    return replace(joined, record=None, run_sha256=None).on_queries(queries, name)


def _listed_queries(path: Path, known: Collection[str]) -> set[str]:
    lines = [line.strip() for line in read_text(path).split("\n")]
    for number, query in enumerate(lines, 1):
        if query and query not in known:
            raise file_error(path, number, f"the key has no query '{query}'; list one id a line")
    return set(filter(None, lines))
