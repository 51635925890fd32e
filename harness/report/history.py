"""A config's records in each format."""

import json
from collections.abc import Iterator, Mapping, Sequence

from harness.core.figure import Figure
from harness.core.frozen import frozen
from harness.report import csv
from harness.report.blocks import QUALIFIED, Block, Cell, Column, Table, Text, printable
from harness.report.render import TEXT_FORMATS, write
from harness.report.tables import BLANK, figure_cell

FORMATS = (*TEXT_FORMATS, "json", "csv", "html")


@frozen
class HistoryRow:
    record: str
    number: int
    recorded_at: str
    commit: str | None
    """The commit that added the record."""
    message: str | None
    system: str
    dataset: str
    current: bool
    figures: Mapping[str, Figure]
    changes: list[str]
    problem: str | None
    """Why the record's figures are withheld."""

    @property
    def remarks(self) -> list[str]:
        return [line for line in (self.message, *self.changes, self.problem) if line]


History = Sequence[HistoryRow]


def render(histories: Sequence[History], format: str) -> str:
    entries = [entry for history in histories for entry in history]
    if format == "json":
        return json.dumps({"schema": 1, "records": list(map(_as_data, entries))}, indent=2) + "\n"
    if format == "csv":
        return _csv(entries)
    if format == "table":
        return "\n".join("".join(f"{printable(line)}\n" for line in _lines(h)) for h in histories)
    if format == "html":
        return _html(histories)
    return write((block for history in histories for block in _blocks(history)), format)


def _blocks(history: History) -> list[Block]:
    return [Text([_title(history)]), _table(history), *(Text([line]) for line in _legend(history))]


def _title(history: History) -> str:
    last = history[-1]
    return f"{last.system} on {last.dataset} ({last.record.rpartition('/')[0]})"


def _measures(history: History) -> list[str]:
    return list(dict.fromkeys(name for entry in history for name in entry.figures))


def _table(history: History) -> Table:
    def cell(entry: HistoryRow, name: str) -> Cell:
        return figure_cell(entry.figures[name]) if name in entry.figures else BLANK

    return Table(
        [
            Column.of("record", [f"{e.number}{' (current)' * e.current}" for e in history], False),
            Column.of("date", [entry.recorded_at[:10] for entry in history], False),
            Column.of("commit", [entry.commit or "–" for entry in history], False),
            *(
                Column(name, [cell(entry, name) for entry in history])
                for name in _measures(history)
            ),
            Column.of("message", [entry.message or "" for entry in history], False),
            Column.of("changes", ["; ".join(e.remarks[bool(e.message) :]) for e in history], False),
        ]
    )


def _legend(history: History) -> list[str]:
    if not (marked := [f for e in history for f in e.figures.values() if f.status == "qualified"]):
        return []
    codes = ", ".join(dict.fromkeys(code for figure in marked for code in figure.findings))
    return [f"{QUALIFIED} qualified{f' ({codes}); see harness explain' if codes else ''}."]


def _lines(history: History) -> Iterator[str]:
    yield _title(history)
    for entry in history:
        cells = {name: figure_cell(figure) for name, figure in entry.figures.items()}
        figures = (f"{name} {cell.text}{cell.marks}" for name, cell in cells.items())
        words = [f"{entry.number:>4}", entry.recorded_at, entry.commit, *figures]
        yield "  ".join(filter(None, [*words, "(current)" * entry.current]))
        yield from (f"      {line}" for line in entry.remarks)
    yield from _legend(history)


def _as_data(entry: HistoryRow) -> dict[str, object]:
    return {
        **vars(entry),
        "figures": {name: figure.value for name, figure in entry.figures.items()},
        "statuses": {name: figure.status for name, figure in entry.figures.items()},
        "findings": {name: figure.findings for name, figure in entry.figures.items()},
    }


def _csv(entries: Sequence[HistoryRow]) -> str:
    about = ("dataset", "system", "number", "recorded_at", "commit", "message", "current")
    rows = (
        vars(entry)
        | {"measure": name, "value": figure.value, "status": figure.status}
        | {"changes": "; ".join(entry.changes)}
        for entry in entries
        for name, figure in entry.figures.items()
    )
    return csv.write([*about, "measure", "value", "status", "changes", "problem"], rows)


def _html(histories: Sequence[History]) -> str:
    from harness.report.html.charts import line_chart
    from harness.report.html.page import fill
    from harness.report.html.panels import Panel, Plot, point_notes
    from harness.report.html.plots import PENS

    def panel(history: History) -> Panel:
        numbers = [entry.number for entry in history]
        ticks = numbers[:: -(-len(numbers) // 12)]
        lines = {
            m: {e.number: e.figures[m] for e in history if m in e.figures}
            for m in _measures(history)
        }
        plots = [Plot(m, line_chart({PENS[2]: line}, "record", ticks)) for m, line in lines.items()]
        notes = point_notes([figure for entry in history for figure in entry.figures.values()])
        return Panel("By record", "each on the key of its own day", plots, notes=notes)

    sections = [
        {"title": _title(h), "table": _table(h), "legend": _legend(h), "panel": panel(h)}
        for h in histories
    ]
    return fill("history.html", title=f"History of {histories[0][-1].system}", sections=sections)
