"""The page's charts with axes: lines by cutoff or by record, and quality against cost.

They are written as SVG, since a plotting library takes longer to load than a track to score.
"""

from collections.abc import Mapping, Sequence
from itertools import groupby
from math import ceil, floor, log10
from typing import NamedTuple

from markupsafe import Markup

from harness.assess.curves import Curve
from harness.core.figure import Figure
from harness.core.frozen import frozen
from harness.report.html.plots import Pen

_WIDTH, _HEIGHT, _TOP, _BOTTOM, _CHARACTER = 346, 202, 6, 170, 6
_LEAST_SPAN = 0.1
_MOST_STEPS = 6
_CROSS = "l2-2 2 2 2-2-2-2 2-2-2-2-2 2-2-2-2 2 2 2-2 2 2 2z"


class Point(NamedTuple):
    pen: Pen
    x: float
    figure: Figure
    beaten: bool = False


@frozen
class _Axis:
    low: float
    high: float
    ticks: Mapping[float, str]
    log: bool = False

    @classmethod
    def linear(cls, low: float, high: float) -> "_Axis":
        """With ticks at round numbers."""
        least = (high - low) / _MOST_STEPS
        step = next(s for n in (1, 2, 5, 10) if (s := n * 10 ** floor(log10(least))) >= least)
        ticks = (n * step for n in range(ceil(low / step), floor(high / step) + 1))
        digits = max(-floor(log10(step)), 0)
        return cls(low, high, {tick: f"{tick:,.{digits}f}" for tick in ticks})

    @classmethod
    def around(cls, values: Sequence[float], ticks: Sequence[float], log: bool) -> "_Axis":
        low, high = min([*values, *ticks]), max([*values, *ticks])
        margin = max((high / low) ** 0.05, 1.1) if log else (high - low) / 20 or 1
        ends = (low / margin, high * margin) if log else (low - margin, high + margin)
        return cls(*ends, {tick: f"{tick:,.10g}" for tick in ticks}, log)

    def place(self, value: float, start: float, end: float) -> float:
        low, at, high = (log10(x) if self.log else x for x in (self.low, value, self.high))
        return round(start + (at - low) / (high - low) * (end - start), 2)


def line_chart(
    lines: Mapping[Pen, Curve], xlabel: str, ticks: Sequence[int], of_shares: bool = False
) -> Markup | None:
    """A line a pen, or None if every point is withheld. Shares go from 0 to 1, on a log scale."""
    each = [[Point(pen, *point) for point in line.items()] for pen, line in lines.items()]
    if not (points := [point for line in each for point in line if _is_shown(point)]):
        return None
    across = _Axis.around([point.x for point in points], ticks, log=of_shares)
    up = _Axis.linear(0, 1.04) if of_shares else _of_figures(points)
    # A withheld point leaves a gap.
    pieces = [[*piece] for line in each for shown, piece in groupby(line, _is_shown) if shown]
    return _drawn(across, up, xlabel, pieces, radius=2)


def scatter(points: Sequence[Point], xlabel: str) -> Markup:
    """A dot a system, or a cross if it is beaten. Costs that lie far apart get a log scale."""
    xs = [point.x for point in points]
    across = _Axis.linear(min(0, *xs), 1.05 * max(0, *xs) or 1)
    if 0 < min(xs) < max(xs) / 100:
        powers = range(ceil(log10(min(xs))), floor(log10(max(xs))) + 1)
        ticks = [10.0**power for power in powers[:: ceil(len(powers) / _MOST_STEPS)]]
        across = _Axis.around(xs, ticks, log=True)
    return _drawn(across, _of_figures(points), xlabel, [[point] for point in points], radius=4)


def _is_shown(point: Point) -> bool:
    return point.figure.value is not None


def _of_figures(points: Sequence[Point]) -> _Axis:
    values = [y for p in points for y in (p.figure.value or 0, *(p.figure.interval or ()))]
    margin = (max(values) - min(values)) / 10
    low, high = min(values) - margin, max(values) + margin
    # An axis that hugs the values would blow the least change up into a cliff.
    if high - low < _LEAST_SPAN:
        low = max(min(low, 0), (low + high - _LEAST_SPAN) / 2)
        high = low + _LEAST_SPAN
    return _Axis.linear(low, high)


def _drawn(
    across: _Axis, up: _Axis, xlabel: str, pieces: Sequence[Sequence[Point]], radius: int
) -> Markup:
    """The points of each piece are joined. Qualified ones are hollow, and an interval is a bar."""
    left = _CHARACTER * (1 + max(map(len, up.ticks.values())))
    right = _WIDTH - _CHARACTER * max(map(len, across.ticks.values())) / 2
    parts = [Markup('<path class="rule" d="M{} {}V{}H{}"/>').format(left, _TOP, _BOTTOM, right)]

    def add(shape: str, *values: object) -> None:
        parts.append(Markup(shape).format(*values))

    def at(x: float, y: float | None) -> tuple[float, float]:
        return across.place(x, left, right), up.place(y or 0, _BOTTOM, _TOP)

    for value, label in up.ticks.items():
        y = up.place(value, _BOTTOM, _TOP)
        add('<path class="rule level" d="M{} {}H{}"/>', left, y, right)
        add('<text class="up" x="{}" y="{}">{}</text>', left - 4, y, label)
    for value, label in across.ticks.items():
        add('<text x="{}" y="{}">{}</text>', across.place(value, left, right), _BOTTOM + 12, label)
    add('<text x="{}" y="{}">{}</text>', (left + right) / 2, _HEIGHT - 5, xlabel)
    for piece in pieces:
        pen, path = piece[0].pen, " ".join("{} {}".format(*at(p.x, p.figure.value)) for p in piece)
        dashes = " ".join(str(1.5 * length) for length in pen.dashes) or "none"
        add('<g color="{}">', pen.colour)
        add('<path class="line" stroke-dasharray="{}" d="M{}"/>', dashes, path)
        for _, place, figure, beaten in piece:
            x, y = at(place, figure.value)
            if figure.interval:
                low, high = (at(place, end)[1] for end in figure.interval)
                add('<path class="bar" d="M{} {}V{}"/>', x, low, high)
            kind = "point hollow" if figure.status == "qualified" else "point"
            if beaten:
                add('<path class="{} beaten" d="M{} {}m-2 4{}"/>', kind, x, y, _CROSS)
            else:
                add('<circle class="{}" cx="{}" cy="{}" r="{}"/>', kind, x, y, radius)
        add("</g>")
    chart = Markup('<svg class="chart" viewBox="0 0 {} {}">{}</svg>')
    return chart.format(_WIDTH, _HEIGHT, Markup().join(parts))
