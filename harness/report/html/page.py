"""Gathers what the page shows, and fills its template."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from harness.assess.curves import by_cutoff_ahead, readings
from harness.assess.diagnosis import diagnose
from harness.assess.leaders import standing
from harness.assess.report import Comparison, Report
from harness.core.frozen import frozen
from harness.core.words import count, listed
from harness.report import comparisons as verdicts
from harness.report import diagnosis, sentences
from harness.report.blocks import Cell, Column, Table, printable
from harness.report.html import glossary, plots
from harness.report.html.explorer import MOST_LISTINGS, explorer, shown_row
from harness.report.html.headline import headline, suite_headline
from harness.report.html.panels import panels, pens
from harness.report.layout import failure_lines
from harness.report.slices import slice_legend, slice_tables
from harness.report.tables import figures_table, measures_of

_WORST_SHOWN = 10


_PAGE = 100
"""The characters that an A4 sheet holds in a line of 8-point type."""
_PHONE = 46
_TEXT = 16
"""A column of text wraps, so it needs no more characters than this."""


@frozen
class Picture(Cell):
    """A cell that is drawn, as wide as its column's heading."""

    svg: Markup | None = None


@frozen
class Grid:
    """A table that fits the page: names wrap, and numbers are never cut."""

    table: Table
    characters: int
    """The width that it needs; the style sheet sizes its type by that."""
    name_characters: int

    @property
    def wide(self) -> bool:
        """On a phone, each of its rows becomes a card."""
        return self.characters > _PHONE


def grids(table: Table) -> list[Grid]:
    """The table, in as many parts as the page's width requires."""
    narrowed = replace(table, columns=[_narrowed(column) for column in table.columns])
    first, rest = table.columns[: table.naming], iter(table.columns[table.naming :])
    parts = list(narrowed.within(_PAGE))
    widths = max(part.width for part in parts), narrowed.columns[0].text_width
    return [
        Grid(Table([*first, *(next(rest) for _ in part.columns[table.naming :])]), *widths)
        for part in parts
    ]


def with_pictures(table: Table, after: str, name: str, svgs: Sequence[Markup]) -> Table:
    place = [column.name for column in table.columns].index(after) + 1
    pictures = Column(name, [Picture("", svg=svg) for svg in svgs])
    return replace(table, columns=[*table.columns[:place], pictures, *table.columns[place:]])


def breakable(name: str) -> Markup:
    """A name as HTML that wraps at its punctuation, and not within a number."""
    return Markup("<wbr>").join(re.split(r"(?<=[=,_/])|(?=[(\[])", printable(name)))


def _narrowed(column: Column) -> Column:
    if column.numeric:
        return column
    return Column(" " * min(column.text_width, _TEXT), [], group=column.group)


def render(report: Report, per_query: bool) -> str:
    """The page always lists the queries, so `per_query` changes nothing."""
    table = figures_table(report)
    sections = {name: _section(report, name) for name, rows in report.datasets.items() if rows}
    standings = {name: sections.get(name, {}).get("standing") for name in report.datasets}
    suite = len(standings) > 1
    return fill(
        "page.html",
        title=_title(report),
        headline=suite_headline(standings)
        if suite and report.results
        else headline(report, next(iter(standings.values()), None)),
        table=table,
        terms=glossary.measure_terms(measures_of(report.results))
        | glossary.scope_terms(report.results)
        | glossary.mark_terms(table, report.comparisons),
        gates=verdicts.gate_line(report),
        summary=[*sentences.summary(report), *report.methods],
        tallies=verdicts.verdict_sentences(report.verdicts, tallied=True) if suite else [],
        equivalences=verdicts.equivalences(report),
        failures=failure_lines(report),
        notices=sentences.notices(replace(report, verbose=True)),
        suite=suite,
        sections=[*sections.values()],
        notes=sentences.notes(report),
    )


def fill(template: str, **values: Any) -> str:
    """A page that extends base.html. Text is escaped, and its control characters are spelt out."""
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
    templates.globals["grids"] = grids
    templates.filters["breakable"] = breakable
    return templates.get_template(template).render(values)


def _title(report: Report) -> str:
    systems = list(dict.fromkeys(result.system for result in report.results))
    brief = 0 < len(systems) <= 4 and len(listed(systems)) <= 60
    who = listed(systems) if brief else count(len(systems), "system")
    datasets = [name for name in report.datasets if name]
    where = listed(datasets) if len(datasets) <= 3 else count(len(datasets), "dataset")
    return f"{who} on {where}" if datasets else who


def _section(report: Report, dataset: str) -> dict[str, Any]:
    own = report.on_dataset(dataset)
    results, compared = own.results, own.comparisons
    baselines = list(dict.fromkeys(c.baseline for c in compared))
    first = [result.system for result in results].index(baselines[0]) if baselines else 0
    with by_cutoff_ahead([*pens(results).values()], readings(results)) as cutoffs:
        leaders = standing(own)
        queries = explorer(results, first, MOST_LISTINGS // len(report.datasets))
        plotted = panels(results, compared, cutoffs)
    found, digits = diagnose(results[shown_row(results, first)], results), report.style.digits
    return {
        "dataset": dataset,
        "standing": leaders,
        "headline": headline(own, leaders),
        "differences": [_differences([c for c in compared if c.baseline == b]) for b in baselines],
        "slices": list(slice_tables(own)),
        "slice_legend": slice_legend(own),
        "panels": plotted,
        "diagnosed": found and found.result.system,
        "diagnosis": found and [*diagnosis.layout(found, _WORST_SHOWN, digits, width=120)],
        "explorer": queries,
    }


def _differences(compared: Sequence[Comparison]) -> dict[str, Any]:
    measures = list(dict.fromkeys(c.measure for c in compared))
    rows = sorted(compared, key=lambda c: measures.index(c.measure))
    parts = [(str(slice_), part) for c in rows for slice_, part in c.slices.items()]
    return {
        "baseline": rows[0].baseline,
        "tie": verdicts.all_tie(rows),
        "table": _drawn(rows),
        "by_slice": parts and _by_slice(*zip(*parts, strict=True)),
        "legend": verdicts.verdict_legend(rows),
    }


def _drawn(compared: Sequence[Comparison]) -> Table:
    table = verdicts.verdict_table(compared)
    return with_pictures(table, "difference", "← worse | better →", plots.intervals(compared))


def _by_slice(names: Sequence[str], compared: Sequence[Comparison]) -> Table:
    return Table([Column.of("slice", names, numeric=False), *_drawn(compared).columns])
