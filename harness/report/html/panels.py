"""A dataset's sections of plots. To add one, write a function and list it in `panels`."""

from collections.abc import Iterable, Mapping, Sequence

from markupsafe import Markup

from harness.assess.comparisons import query_differences
from harness.assess.curves import Tracer, by_length, readings
from harness.assess.fairness import unfair
from harness.assess.report import Comparison
from harness.assess.result import Result
from harness.core.figure import Figure
from harness.core.frozen import frozen
from harness.core.words import count, listed
from harness.report.comparisons import signed
from harness.report.html import plots
from harness.report.html.charts import Point, line_chart, scatter
from harness.report.html.plots import PENS, Pen
from harness.report.tables import measures_of
from harness.scoring.measures import Measure, parse_measure
from harness.stats.claims import ROUNDING


@frozen
class Plot:
    title: str
    svg: Markup | None
    """None when every point is withheld."""
    note: str = ""


@frozen
class Panel:
    heading: str
    hint: str
    plots: Sequence[Plot]
    key: Sequence[tuple[str, Pen]] = ()
    notes: Sequence[str] = ()
    columns: int = 2


@frozen
class _Curves:
    heading: str
    xlabel: str
    titles: Sequence[str]


_BY_LENGTH = _Curves(
    "Recall by characters read",
    "characters read",
    ["The share of the answers' text that is found, reading down the results"],
)
_BY_CUTOFF = _Curves(
    "Precision and recall by cutoff",
    "cutoff k",
    [
        "Precision: the share of the top k that is relevant",
        "Recall: the share of the relevant documents that is in the top k",
    ],
)


def panels(
    results: Sequence[Result], compared: Sequence[Comparison], by_cutoff: Tracer
) -> list[Panel]:
    each_query = _gains(results, compared) if compared else _by_query(results)
    ways = readings(results)
    made = [_curve_panel(results, _BY_LENGTH, by_length, like) for like in ways]
    if not any(panel.plots for panel in made):
        made = [each_query, *(_curve_panel(results, _BY_CUTOFF, by_cutoff, like) for like in ways)]
    else:
        made.append(each_query)
    return [panel for panel in (*made, _trade_offs(results)) if panel.plots]


def pens(results: Sequence[Result]) -> dict[Pen, Result]:
    """A pen for each row. If they run out, the first row and the best by the first measure."""
    measure = measures_of(results)[0]

    def merit(row: int) -> float:
        return results[row].figures.get(measure, Figure("withheld")).value or 0

    best = sorted(range(1, len(results)), key=merit, reverse=True)[: len(PENS) - 1]
    return {pen: results[row] for pen, row in zip(PENS, [0, *sorted(best)], strict=False)}


def point_notes(points: Sequence[Figure]) -> list[str]:
    notes = []
    for status, how in (("qualified", "Hollow points are"), ("withheld", "Points left out are")):
        if found := [figure for figure in points if figure.status == status]:
            codes = listed(dict.fromkeys(code for figure in found for code in figure.findings))
            notes.append(f"{how} {status} ({codes})." if codes else f"{how} {status}.")
    return notes


def _trade_offs(results: Sequence[Result]) -> Panel:
    """The first measure against latency, and against each unit of cost, of comparable rows."""
    drawn, notes, shown = [], [], dict[Pen, Result]()
    measure = next((m for m in measures_of(results) if parse_measure(m).rates_quality), "")
    known = [r for r in results if measure in r.figures and r.figures[measure].value is not None]
    known = [row for row in known if not unfair(known[0], row)]
    for what, unit in dict.fromkeys(axis for row in known for axis in _spent(row)):
        rows = [row for row in known if (what, unit) in _spent(row)]
        places = {id(r): (_spent(r)[what, unit], r.figures[measure].value or 0) for r in rows}
        betters = {
            id(row): [other.system for other in rows if _beats(places[id(other)], places[id(row)])]
            for row in rows
        }
        own = {pen: row for pen, row in pens(results).items() if id(row) in places}
        if len(own) < 2:
            continue
        points = [
            Point(pen, places[id(row)][0], row.figures[measure], bool(betters[id(row)]))
            for pen, row in own.items()
        ]
        beaten = [f"{r.system} by {listed(betters[id(r)], 2)}" for r in rows if betters[id(r)]]
        said = f"Beaten on both: {'; '.join(beaten)}." if beaten else "None is beaten on both."
        drawn.append(Plot(f"{measure} against {what}", scatter(points, unit), said))
        shown |= own
    if drawn:
        notes.append("A cross: another system's figures are better on both, which may be chance.")
    if batched := [r.system for r in shown.values() if r.latency and r.latency.batch > 1]:
        notes.append(f"Timed in batches, so a lone query may take longer: {listed(batched)}.")
    notes += point_notes([row.figures[measure] for row in shown.values()])
    key = [(row.system, pen) for pen, row in shown.items()]
    return Panel("Quality against latency and cost", "up and left is better", drawn, key, notes)


def _spent(row: Result) -> dict[tuple[str, str], float]:
    """What a query takes, by name and axis label. A time from another machine is left out."""
    timed = row.latency if row.latency and row.latency.recorded != "elsewhere" else None
    spent = {("latency", "median ms a query"): timed.median_ms} if timed else {}
    return spent | {(unit, "mean cost of a query"): cost for unit, cost in row.cost.items()}


def _beats(ours: tuple[float, float], theirs: tuple[float, float]) -> bool:
    """Of two places, each a cost and a figure."""
    return ours[0] < theirs[0] and ours[1] > theirs[1] + ROUNDING


def _gains(results: Sequence[Result], compared: Sequence[Comparison]) -> Panel:
    rows = {result.system: result for result in reversed(results)}
    several = len({c.baseline for c in compared}) > 1
    series = {
        (f"{c.system} against {c.baseline}" if several else c.system, c.measure): (
            query_differences(rows[c.baseline], rows[c.system], c.measure).values()
        )
        for c in compared
    }
    hint = "one bar a query, from the largest gain to the largest loss"
    against = "" if several else f" against {compared[0].baseline}"
    return _bar_panel(f"Gains and losses{against}", hint, series, moves=True)


def _by_query(results: Sequence[Result]) -> Panel:
    series = {
        (result.system, measure): figure.per_query.values()
        for result in results
        for measure, figure in result.figures.items()
        if figure.per_query
    }
    hint = "one bar a query, from the best to the worst"
    return _bar_panel("By query", hint, series, moves=False)


def _bar_panel(
    heading: str, hint: str, series: Mapping[tuple[str, str], Iterable[float]], moves: bool
) -> Panel:
    """A plot for each system and measure. The plots of a measure share their scale."""
    values = {name: list(each) for name, each in series.items()}
    scales: dict[str, tuple[float, float]] = {}
    for (_, measure), each in values.items():
        lowest, highest = scales.get(measure, (0, 0))
        scales[measure] = min(lowest, *each), max(highest, *each)
    spelt = signed if moves else "{:.4f}".format
    drawn = [
        Plot(
            f"{system}, {measure}",
            plots.bars(each, *scales[measure]),
            f"from {spelt(max(each))} to {spelt(min(each))}",
        )
        for (system, measure), each in values.items()
    ]
    return Panel(heading, hint, drawn, columns=4 if len(scales) in (2, 4) else 3)


def _curve_panel(results: Sequence[Result], curves: _Curves, trace: Tracer, like: Measure) -> Panel:
    """A plot for each title, with a line for each system."""
    rows = pens(results)
    found = {pen: lines for pen, result in rows.items() if (lines := trace(result, like))}
    charts = [dict(zip(found, lines, strict=True)) for lines in zip(*found.values(), strict=True)]
    ticks = sorted({x for lines in found.values() for x in lines[0]})
    points = [figure for lines in found.values() for line in lines for figure in line.values()]
    notes = []
    if any(figure.interval for figure in points):
        notes.append("Bars are 95% intervals. Recall that has them is pooled over queries.")
    if len(results) > len(PENS):
        notes.append(
            f"Of {count(len(results), 'system')}, these are the first and the {len(PENS) - 1} "
            f"best others by {measures_of(results)[0]}."
        )
    if absent := [result.system for pen, result in rows.items() if pen not in found]:
        notes.append(f"Left out, as they would give away a withheld figure: {listed(absent)}.")
    drawn = (line_chart(chart, curves.xlabel, ticks, of_shares=True) for chart in charts)
    levels = {like.lowest_grade(row.scored.relevance_level) for row in results if row.scored}
    hint = "higher is better"
    if len(levels) == 1 and (like.rel or levels != {1}):
        hint += f"; grade {min(levels)} and up is relevant"
    hint += "; unjudged results are skipped" * like.judged_only
    key = [(rows[pen].system, pen) for pen in found]
    notes += point_notes(points)
    return Panel(curves.heading, hint, [*map(Plot, curves.titles, drawn)], key, notes)
