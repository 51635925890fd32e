"""A chart's points, read back off its own axes."""

from xml.etree.ElementTree import fromstring

import numpy as np
import pytest

from harness.core.figure import Figure
from harness.report.html.charts import Point, line_chart, scatter
from harness.report.html.plots import PENS


def read_off(chart, axis, scale=float):
    """Each dot's value along `x` or `y`, by the labels of that axis."""
    labels = [t for t in chart.findall("text")[:-1] if (t.get("class") == "up") == (axis == "y")]
    ticks = [(float(t.get(axis)), scale(float(t.text.replace(",", "")))) for t in labels]
    places = [float(dot.get(f"c{axis}")) for dot in chart.iter("circle")]
    return np.polyval(np.polyfit(*zip(*ticks, strict=True), 1), places)


@pytest.mark.parametrize("values", [(0.3, 0.31, 0.9), (1200, 0, 25000), (1, 1, 1), (0, 0, 0)])
def test_a_line_stands_at_its_values_and_a_withheld_point_leaves_a_gap(values):
    first, second, last = (Figure("reported", value) for value in values)
    line = {1: first, 2: second, 3: Figure("withheld"), 4: last}
    chart = fromstring(line_chart({PENS[0]: line}, "record", [1, 2, 3, 4]))
    assert read_off(chart, "x") == pytest.approx([1, 2, 4], abs=0.01)
    assert read_off(chart, "y") == pytest.approx(values, abs=(max(values) or 1) / 1000)
    assert [len(piece.findall("circle")) for piece in chart.iter("g")] == [2, 1]


def test_costs_far_apart_get_a_log_scale_and_their_unit_stays_text():
    costs = 0.00002, 0.03, 4000
    chart = fromstring(scatter([Point(PENS[0], x, Figure("reported", 0.5)) for x in costs], "<b>"))
    assert read_off(chart, "x", np.log10) == pytest.approx(np.log10(costs), abs=0.01)
    assert chart.findall("text")[-1].text == "<b>"
