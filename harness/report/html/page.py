"""Gathers what the page shows, and fills its template."""

from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from harness.core.words import count, listed
from harness.report import comparisons as verdicts
from harness.report import sentences
from harness.report.blocks import printable
from harness.report.html import plots
from harness.report.html.explorer import MOST_LISTINGS, explorer
from harness.report.layout import failure_lines, legend
from harness.report.tables import figures_table
from harness.results.comparisons import query_differences
from harness.results.curves import Curves, curves
from harness.results.report import Comparison, Report
from harness.results.result import Result

_MOST_PANELS = 9


def render(report: Report, per_query: bool) -> str:
    """The page always lists the queries, so `per_query` changes nothing."""
    table = figures_table(report)
    datasets = {name: results for name, results in report.datasets.items() if results}
    with plots.styled():
        sections = [_section(report, name, results) for name, results in datasets.items()]
    tallies = verdicts.verdict_sentences(report.comparisons, tallied=True)
    return (
        _templates()
        .get_template("page.html")
        .render(
            title=_title(report),
            table=table,
            lines=[*sentences.summary(report), *legend(report, table)],
            tallies=tallies if len(datasets) > 1 else [],
            failures=failure_lines(report),
            notices=sentences.notices(report),
            sections=sections,
            notes=sentences.notes(report),
        )
    )


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return templates


def _title(report: Report) -> str:
    systems = list(dict.fromkeys(result.system for result in report.results))
    who = listed(systems) if 0 < len(systems) <= 4 else count(len(systems), "system")
    datasets = [name for name in report.datasets if name]
    where = listed(datasets) if len(datasets) <= 3 else count(len(datasets), "dataset")
    return f"{who} on {where}" if datasets else who


def _section(report: Report, dataset: str, results: Sequence[Result]) -> dict[str, Any]:
    compared = [c for c in report.comparisons if c.dataset == dataset]
    names = [result.system for result in results]
    baseline = names.index(compared[0].baseline) if compared else 0
    lines = {row: found for row, result in enumerate(results) if (found := curves(result))}
    return {
        "dataset": dataset,
        "baseline": compared[0].baseline if compared else None,
        "verdicts": compared and verdicts.verdict_table(compared),
        "verdict_legend": compared and verdicts.verdict_legend(compared),
        "differences": compared and plots.differences(compared),
        "by_query": _moves(results, compared) if compared else _values(results),
        "by_cutoff": lines and plots.by_cutoff(lines),
        "key": [(names[row], plots.colour(row)) for row in lines],
        "curve_notes": _curve_notes(list(lines.values())),
        "explorer": explorer(results, baseline, MOST_LISTINGS // len(report.datasets)),
    }


def _moves(results: Sequence[Result], compared: Sequence[Comparison]) -> Markup | None:
    rows = {result.system: result for result in reversed(results)}
    if len(compared) > _MOST_PANELS:
        compared = [c for c in compared if c.measure == compared[0].measure]
    series = []
    for c in compared:
        moves = query_differences(rows[c.baseline], rows[c.system], c.measure)
        series.append((f"{c.system}, {c.measure}", list(moves.values())))
    return plots.by_query(series, signed=True)


def _values(results: Sequence[Result]) -> Markup | None:
    figures = [
        (r.system, m, f.per_query) for r in results for m, f in r.figures.items() if f.per_query
    ]
    if len(figures) > _MOST_PANELS:
        figures = [figure for figure in figures if figure[1] == figures[0][1]]
    series = [
        (f"{system}, {measure}", list(values.values())) for system, measure, values in figures
    ]
    return plots.by_query(series, signed=False) if series else None


def _curve_notes(lines: Sequence[Curves]) -> list[str]:
    points = [f for line in lines for f in (*line.precision.values(), *line.recall.values())]
    notes = ["Recall is pooled over queries, with 95% intervals."] * any(f.interval for f in points)
    for status, how in (("qualified", "Hollow points are"), ("withheld", "Points left out are")):
        if found := [figure for figure in points if figure.status == status]:
            codes = listed(dict.fromkeys(code for figure in found for code in figure.findings))
            notes.append(f"{how} {status} ({codes})." if codes else f"{how} {status}.")
    return notes
