"""The page's small plots, as inline SVG, and the pens of its charts.

No plot holds a name. Names are the page's own text, which wraps where a plot would cut it, and
colours are the style sheet's, so that they follow dark mode.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from markupsafe import Markup

from harness.assess.report import Comparison
from harness.core.frozen import frozen


@frozen
class Pen:
    colour: str
    dashes: tuple[float, ...] = ()


# Okabe and Ito's colours come first. Colour-blind readers tell the later ones by their dashes.
PENS = (
    *map(Pen, ("#7d8896", "#e69f00", "#1f7fc1", "#009e73", "#cc79a7", "#d55e00")),
    *(Pen(colour, (4, 2)) for colour in ("#56b4e9", "#9467bd", "#a3a316")),
    *(Pen(colour, (1, 1.5)) for colour in ("#e0314b", "#a5714e", "#17becf")),
)


def intervals(comparisons: Sequence[Comparison]) -> list[Markup]:
    """Each difference as a dot on its interval, around a line at zero. A measure has one scale."""
    reach: dict[str, float] = {}
    for c in comparisons:
        reach[c.measure] = max(reach.get(c.measure, 1e-9), *map(abs, c.interval))
    drawn = Markup(
        '<svg class="interval {0}" aria-hidden="true">'
        '<line class="zero" x1="50%" x2="50%" y2="100%"/>'
        '<line x1="{1:.1%}" x2="{2:.1%}" y1="50%" y2="50%"/><circle cx="{3:.1%}" cy="50%" r="4"/>'
        "</svg>"
    )
    return [
        drawn.format(
            c.verdict, *(0.5 + x / reach[c.measure] / 2 for x in (*c.interval, c.difference))
        )
        for c in comparisons
    ]


def bars(values: Sequence[float], lowest: float, highest: float) -> Markup:
    """One bar a value, from the highest to the lowest, on a scale that includes zero."""
    heights = (np.sort(values)[::-1] * -100 / (highest - lowest or 1)).round()
    top = -100 * highest / (highest - lowest or 1)

    def outline(levels: Any) -> str:
        # Bars of equal height make one step, which keeps the file small.
        ends = np.flatnonzero(np.diff(levels, append=np.inf))
        return "".join(f"V{levels[end]:z.0f}H{end + 1}" for end in ends)

    return Markup(
        '<svg class="bars" viewBox="0 {0:z.0f} {1} 100" preserveAspectRatio="none" '
        'aria-hidden="true"><path class="above" d="M0 0{2}V0"/><path class="below" d="M0 0{3}V0"/>'
        '<path class="zero" d="M0 0H{1}"/></svg>'
    ).format(top, len(values), outline(heights.clip(max=0)), outline(heights.clip(min=0)))
