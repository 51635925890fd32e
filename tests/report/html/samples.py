"""Reports that are hard to lay out, and a look at a page for what is cut or cramped."""

from dataclasses import replace
from functools import cache

import pypdfium2

from harness.assess.comparisons import with_comparisons
from harness.assess.report import Report
from harness.report.render import render
from harness.scoring.query_fields import Slice
from tests.reports import assessed, compared, rankings

LONG = [f"hybrid-retrieval-with-a-reranker-on-the-titles-v{n:02}" for n in (1, 2)]
GRID = [f"bm25-of-title-and-body[k1={k1},b={b}]" for k1 in (0.6, 0.9, 1.2) for b in (0.3, 0.4, 0.7)]
CHINESE = [f"基于标题和正文的混合检索加重排序模型第{n}版本" for n in "一二三"]
TEN = [*GRID, CHINESE[0]]
SENTENCES = [f"which films tell of shipwrecked sailors, part {n}" for n in range(1, 31)]
MEASURES = ("nDCG@10", "P@5", "R@20", "AP")

LAYOUT_FAULTS = """() => {
  const faults = [], edge = document.documentElement.clientWidth;
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const node = texts.currentNode, text = node.data.trim(), range = new Range();
    range.selectNode(node);
    const lines = [...range.getClientRects()].filter((line) => line.width);
    const box = node.parentElement.closest("td, th, figure, body").getBoundingClientRect();
    const right = Math.min(edge, box.right);
    if (lines.some((line) => line.right > right + 1 || line.left < box.left - 1))
      faults.push(`cut: ${text}`);
    if (lines.length > 1 && (text.length / lines.length < 5 || /^[-+.\\d]+$/.test(text)))
      faults.push(`cramped: ${text}`);
    for (const number of lines.length > 1 ? node.data.matchAll(/\\d[.\\d]+/g) : []) {
      range.setStart(node, number.index);
      range.setEnd(node, number.index + number[0].length);
      if (new Set([...range.getClientRects()].map((part) => part.top)).size > 1)
        faults.push(`broken: ${text}`);
    }
  }
  if (document.documentElement.scrollWidth > edge) faults.push("the page scrolls sideways");
  return faults;
}"""
POINTS = ".chart .point"


def plotted(chart):
    """The values of a chart's points, read off its axis from 0.0 to 1.0."""

    def height(part):
        box = part.bounding_box()
        return box["y"] + box["height"] / 2

    rules = chart.locator(".level").all()
    zero, one = height(rules[0]), height(rules[-1])
    return [(height(point) - zero) / (one - zero) for point in chart.locator(".point").all()]


@cache
def page_of(make_report):
    return render(make_report(), "html")


def printed_text(pdf):
    """The words that lie within a sheet's edges."""
    sheets = pypdfium2.PdfDocument(pdf)
    return " ".join(" ".join(sheet.get_textpage().get_text_bounded() for sheet in sheets).split())


def _named(names, slices=None):
    skills = {name: 0.1 + n / 20 for n, name in enumerate(names)}
    more = {"measures": MEASURES, "slices": slices or {}}
    return compared(*(assessed(name, rankings(s, SENTENCES), **more) for name, s in skills.items()))


def long_names():
    return _named(
        LONG, {Slice("customer", LONG[0]): SENTENCES[:12], Slice("customer", "b"): SENTENCES[12:]}
    )


def chinese_names():
    return _named(CHINESE)


def chunk_sizes():
    return _named([f"{name}(characters={n})" for name in ("bm25", "dense") for n in (500, 4000)])


def ten_systems():
    return _named(TEN)


def wide_suite():
    def row(dataset, name, skill):
        queries = [f"{dataset}-{n}" for n in range(1, 31)]
        return replace(assessed(name, rankings(skill, queries), measures=MEASURES), dataset=dataset)

    datasets = ("news", "patents", "recipes")
    rows = [row(d, name, s) for d in datasets for name, s in zip(LONG, (0.2, 0.6), strict=True)]
    return with_comparisons(Report(tuple(rows)))
