"""Pick a grid's parameters on some queries, and report on the others."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import Field, model_validator

from harness.checks.findings import best_of_grid
from harness.config.model import MeasureName
from harness.core.digests import digest_of
from harness.core.errors import HarnessError, file_error
from harness.core.figure import Finding, Status
from harness.core.spec import File, Spec, config_error
from harness.core.words import count, listed
from harness.formats.text import read_text
from harness.results.report import Report
from harness.results.result import Result
from harness.scoring.measures import parse_measure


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


def tuned(report: Report, grids: Sequence[Grid], tune: Tune) -> tuple[Report, dict[str, str]]:
    """One dataset's rows on the held-out queries, and the new name of each grid's chosen row."""
    first = next((row for grid in grids for row in grid.rows if row.scored), None)
    if first is None or first.scored is None:
        return report, {}
    queries = first.scored.key.queries
    dev, measure = tune.split(queries), tune.measure or next(iter(first.figures))
    names, notes = {}, []
    for grid in grids:
        best = _best(grid.rows, measure, dev)
        names[best.system] = f"{grid.name} (tuned)"
        notes.append(f"{best.system} is the best of {len(grid.rows)} settings by {measure}")
    losers = [row for grid in grids for row in grid.rows if row.system not in names and row.scored]
    results = tuple(
        row.on_queries(set(queries) - dev, names.get(row.system))
        if row.dataset == first.dataset
        else row
        for row in report.results
        if row not in losers
    )
    note = (
        f"{first.dataset}: {listed(notes)} on {count(len(dev), 'dev query')}; "
        f"every row is scored on the other {len(queries) - len(dev):,}."
    )
    return replace(report, results=results, notes=(*report.notes, note)), names


def _best(rows: Sequence[Result], measure: str, dev: Collection[str]) -> Result:
    figures = [(row, values) for row in rows if (values := row.figures[measure].per_query)]
    if not figures:
        raise HarnessError(f"cannot tune on {measure}: it is withheld, or not a mean over queries")
    mean, weights = parse_measure(measure).mean, figures[0][0].weights
    return max(figures, key=lambda pair: mean({q: pair[1][q] for q in dev}, weights))[0]


def _listed_queries(path: Path, known: Collection[str]) -> set[str]:
    lines = [line.strip() for line in read_text(path).split("\n")]
    for number, query in enumerate(lines, 1):
        if query and query not in known:
            raise file_error(path, number, f"the key has no query '{query}'; list one id a line")
    return set(filter(None, lines))
