"""The report that the Python API returns: it prints, shows in a notebook and becomes a frame."""

from collections.abc import Iterator, Mapping
from dataclasses import field
from typing import Any

import polars as pl

from harness.assess import report as assessed
from harness.core.figure import Figure
from harness.core.frozen import frozen
from harness.report.render import render

_PLACE = dict.fromkeys(("system", "dataset", "measure"), pl.String)
_VALUE = {"status": pl.String, "value": pl.Float64}
_INTERVAL = dict.fromkeys(("low", "high"), pl.Float64)
_FIGURES = pl.Schema(
    {
        **_PLACE,
        **_VALUE,
        **_INTERVAL,
        "queries": pl.Int64,
        "reproduction": pl.String,
        "findings": pl.String,
    }
)
_BY_QUERY = pl.Schema({**_PLACE, "query": pl.String, **_VALUE})
_VERDICTS = pl.Schema(
    {
        **_PLACE,
        **dict.fromkeys(("baseline", "verdict", "caveat", "remedy", "test"), pl.String),
        **dict.fromkeys(("predicted", "equivalent"), pl.Boolean),
        **dict.fromkeys(("difference", *_INTERVAL, "p", "p_adjusted", "detectable"), pl.Float64),
        **dict.fromkeys(("wins", "ties", "losses", "queries_needed", "grades_needed"), pl.Int64),
    }
)


class Comparisons(tuple[assessed.Comparison, ...]):
    def to_polars(self) -> pl.DataFrame:
        rows = [vars(c) | dict(zip(_INTERVAL, c.interval, strict=True)) for c in self]
        cells = [[row[name] for name in _VERDICTS] for row in rows]
        return pl.DataFrame(cells, _VERDICTS, orient="row")

    def to_pandas(self) -> Any:
        return as_pandas(self.to_polars())


@frozen
class Report(assessed.Report):
    comparisons: Comparisons = field(default_factory=Comparisons)
    average_comparisons: Comparisons = field(default_factory=Comparisons)

    @classmethod
    def of(cls, report: assessed.Report) -> "Report":
        return cls(**vars(report))

    def __post_init__(self) -> None:
        for name in ("comparisons", "average_comparisons"):
            object.__setattr__(self, name, Comparisons(getattr(self, name)))

    def __repr__(self) -> str:
        """The table, as the command line prints it."""
        from harness.report.layout import failure_lines

        return (render(self) + "\n".join(failure_lines(self))).rstrip("\n")

    def _repr_html_(self) -> str:
        return render(self, "notebook")

    def to_polars(self, per_query: bool = False) -> pl.DataFrame:
        """One row a figure, or a figure and query. A withheld value is null."""
        rows = _by_query(self) if per_query else _figures(self)
        return pl.DataFrame(list(rows), schema=_BY_QUERY if per_query else _FIGURES, orient="row")

    def to_pandas(self, per_query: bool = False) -> Any:
        return as_pandas(self.to_polars(per_query))

    def check(self) -> None:
        """For a test: fails where the command would not exit 0, and says the findings."""
        __tracebackhide__ = True
        if self.exit_status:
            said = [
                f"{f.code}: {f.message}"
                for f in self.findings
                if f.fails or "withheld" in f.effects.values()
            ]
            raise AssertionError(
                "\n".join([*said, *(f.message for f in self.failures), "", repr(self)])
            )


def as_pandas(frame: pl.DataFrame) -> Any:
    """The frame in pandas. Polars' own conversion would need pyarrow."""
    import pandas as pd  # type: ignore[import-untyped]

    return pd.DataFrame({column.name: column.to_numpy() for column in frame})


def _figures(report: Report) -> Iterator[tuple[object, ...]]:
    def row(place: tuple[str, ...], figure: Figure, *context: object) -> tuple[object, ...]:
        interval = figure.interval or (None, None)
        return (*place, figure.status, figure.value, *interval, *context, " ".join(figure.findings))

    for r in report.results:
        for name, figure in r.figures.items():
            yield row((r.system, r.dataset, name), figure, r.queries.scored, r.reproduction)
    for column, means in report.means.items():
        for system, figures in means.items():
            yield from (row((system, column, name), f, None, None) for name, f in figures.items())


def _by_query(report: Report) -> Iterator[tuple[object, ...]]:
    for r in report.results:
        for name, figure in r.figures.items():
            values: Mapping[Any, float | None] = figure.per_query or {}
            if figure.status == "withheld":
                # A run that is not evidence names no queries, and must not vanish for that.
                values = dict.fromkeys(r.scored.key.queries if r.scored else [None])
            for query, value in values.items():
                yield r.system, r.dataset, name, query, figure.status, value
