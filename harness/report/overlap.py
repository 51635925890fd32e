"""The output of `harness overlap`."""

from collections.abc import Iterator

from harness.assess.report import Report
from harness.assess.result import Result
from harness.core.words import count
from harness.report import sentences
from harness.report.blocks import Block, Column, Table, Text
from harness.report.tables import figure_cell, in_natural_order, measures_of


def layout(report: Report, first: str, limit: int) -> Iterator[Block]:
    """Each run's figures, and the `limit` queries that changed most on the first measure."""
    rows, measures = report.results, measures_of(report.results)

    def figures(cells: list[tuple[Result, str | None]]) -> Iterator[Column]:
        for name in measures:
            digits = report.style.digits
            yield Column(name, [figure_cell(row.figures[name], q, digits) for row, q in cells])

    def values(row: Result, query: str) -> list[float]:
        return [(figure.per_query or {})[query] for figure in row.figures.values()]

    queries = in_natural_order(set(rows[0].figures[measures[0]].per_query or ()))
    changed = [[(row, query) for query in queries if values(row, query)[0] < 1] for row in rows]
    names = Column.of(f"against {first}", [row.system for row in rows], numeric=False)
    tally = Column.of("changed", [f"{len(each):,}" for each in changed])
    yield Table([names, *figures([(row, None) for row in rows]), tally], splits=True)
    meaning = [
        f"Means over {count(len(queries), 'query')}; 1 is the same, and 0 nothing in common.",
        f"changed: how many queries have {measures[0]} below 1.",
    ]
    unshared = [line for row in rows for line in _unshared(row, first)]
    yield Text([*meaning, *unshared, *sentences.notes(report)])
    every = [pair for each in changed for pair in each]
    if most := sorted(every, key=lambda pair: values(*pair))[:limit]:
        columns = [Column.of("changed most", [query for _, query in most], numeric=False)]
        if len(rows) > 1:
            columns.append(Column.of("in", [row.system for row, _ in most], numeric=False))
        yield Table([*columns, *figures([*most])], splits=True, naming=len(columns))


def _unshared(row: Result, first: str) -> Iterator[str]:
    if missing := row.queries.missing_from_run:
        yield f"{row.system} lacks {missing:,} of these queries, counted as zero."
    if further := row.queries.not_in_key:
        yield f"{row.system} has {count(further, 'query')} that {first} lacks, left out."
