"""The page's plots, drawn by matplotlib as inline SVG."""

import io
import logging
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Drawing
from matplotlib.ticker import MaxNLocator

from harness.core.figure import Figure
from harness.report.blocks import printable
from harness.results.curves import Curves
from harness.results.listings import shortened
from harness.results.report import Comparison

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#5f6b7a", "#e69f00", "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
_TONES = {"better": "#0b7a53", "worse": "#c2410c", "inconclusive": "#6b7280"}
_WIDTH = 10.4
_ACROSS = 3

_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "harness",
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#c5cad3",
    "axes.labelcolor": "#596273",
    "text.color": "#1c2330",
    "xtick.color": "#596273",
    "ytick.color": "#596273",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "grid.color": "#eceef2",
    "axes.axisbelow": True,
}


def colour(row: int) -> str:
    return COLOURS[row % len(COLOURS)]


@contextmanager
def styled() -> Iterator[None]:
    """Draw inside this: the user's matplotlibrc stays out, and so does matplotlib's chatter."""
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    with style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        # The browser sets the text, so a glyph that matplotlib's own font lacks does not matter.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def differences(comparisons: Sequence[Comparison]) -> Markup:
    """A panel a measure: each system's difference from the baseline, with its interval."""
    measures = list(dict.fromkeys(c.measure for c in comparisons))
    systems = list(dict.fromkeys(c.system for c in comparisons))
    drawing, panels = _panels(len(measures), 0.65 + 0.3 * len(systems), sharey=True)
    for panel, measure in zip(panels, measures, strict=True):
        panel.axvline(0, color="#1c2330", linewidth=0.8)
        for c in (c for c in comparisons if c.measure == measure):
            row, tone = systems.index(c.system), _TONES[c.verdict]
            panel.plot(c.interval, [row, row], color=tone, linewidth=2, solid_capstyle="round")
            face = "white" if c.verdict == "inconclusive" else tone
            panel.plot(c.difference, row, "o", color=tone, markerfacecolor=face, markersize=6.5)
        panel.set_yticks(range(len(systems)), [_label(system) for system in systems])
        panel.set(title=measure, ylim=(len(systems) - 0.5, -0.5))
        panel.xaxis.set_major_locator(MaxNLocator(5))
        panel.spines.left.set_visible(False)
        panel.grid(axis="x")
    return _svg(drawing)


def by_query(series: Sequence[tuple[str, Sequence[float]]], signed: bool) -> Markup:
    """A panel a series: one bar a query, from the highest to the lowest."""
    drawing, panels = _panels(len(series), 1.55, sharey=True)
    for panel, (title, values) in zip(panels, series, strict=True):
        heights = np.sort(values)[::-1]
        # Queries of equal height make one bar, which keeps the file small.
        starts = np.flatnonzero(np.diff(heights.round(3), prepend=np.inf))
        heights, edges = heights[starts], [*starts, len(values)]
        panel.stairs(
            heights.clip(min=0), edges, fill=True, color=_TONES["better"] if signed else COLOURS[2]
        )
        panel.stairs(heights.clip(max=0), edges, fill=True, color=_TONES["worse"])
        panel.axhline(0, color="#1c2330", linewidth=0.6)
        panel.set(title=_label(title, 44), xlim=(0, len(values)), xticks=[])
        panel.spines.bottom.set_visible(False)
        panel.grid(axis="y")
    return _svg(drawing)


def by_cutoff(lines: Mapping[int, Curves]) -> Markup:
    """Precision and recall, for each row of the table that has them."""
    drawing, panels = _panels(2, 2.7, sharey=False)
    cutoffs = sorted({k for curves in lines.values() for k in curves.precision})
    for panel, title in zip(panels, ("precision", "recall"), strict=True):
        drawn = [
            _curve(panel, getattr(curves, title), colour(row)) for row, curves in lines.items()
        ]
        panel.set(title=title.capitalize(), xscale="log", xlabel="cutoff k", ylim=(0, 1.04))
        panel.set_xticks(cutoffs, [str(k) for k in cutoffs])
        panel.minorticks_off()
        panel.grid(axis="y")
        if not any(drawn):
            panel.text(0.5, 0.5, "withheld", ha="center", style="italic", transform=panel.transAxes)
    return _svg(drawing)


def _curve(panel: Axes, figures: Mapping[int, Figure], tone: str) -> bool:
    """Qualified points are hollow, and withheld ones leave a gap. Says whether any was drawn."""
    values = [np.nan if figure.value is None else figure.value for figure in figures.values()]
    panel.plot(list(figures), values, color=tone, linewidth=1.6)
    for (k, figure), value in zip(figures.items(), values, strict=True):
        if figure.value is not None:
            face = "white" if figure.status == "qualified" else tone
            panel.plot(
                k, value, "o", color=tone, markerfacecolor=face, markersize=4.5, clip_on=False
            )
        if figure.interval:
            panel.plot([k, k], figure.interval, color=tone, linewidth=0.8)
    return not np.isnan(values).all()


def _panels(n: int, height: float, sharey: bool) -> tuple[Drawing, list[Axes]]:
    across = 2 if n == 4 else min(n, _ACROSS)
    down = -(-n // across)
    drawing = Drawing(figsize=(_WIDTH, height * down), layout="constrained")
    panels = list(drawing.subplots(down, across, sharey=sharey, squeeze=False).flat)
    for spare in panels[n:]:
        spare.remove()
    return drawing, panels[:n]


def _label(text: str, length: int = 32) -> str:
    return shortened(printable(text), length)


def _svg(drawing: Drawing) -> Markup:
    """Without the XML preamble, the date and the namespaces, none of which a page needs."""
    stream = io.StringIO()
    drawing.savefig(
        stream, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    root = re.search(r'<svg [^>]*(viewBox="[^"]*")[^>]*>', stream.getvalue())
    assert root, "matplotlib always writes a viewBox"
    return Markup(f"<svg {root[1]}>{stream.getvalue()[root.end() :]}")
