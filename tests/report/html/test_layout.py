import re
from dataclasses import replace

import pypdfium2
import pytest

from harness.assess.latency import Latency
from harness.assess.report import Report
from harness.core.figure import Figure, Finding
from harness.report import history
from harness.report.history import HistoryRow
from harness.report.html.panels import pens
from harness.report.html.plots import PENS
from tests import reports
from tests.report.html import samples
from tests.report.html.samples import LAYOUT_FAULTS, MEASURES, TEN, printed_text

A4_TEXT_WIDTH = 703
"""In CSS pixels, within the page's margins."""


@pytest.mark.parametrize(
    "report", [samples.long_names, samples.chinese_names, samples.ten_systems, samples.wide_suite]
)
def test_nothing_is_cut_or_cramped_on_a_phone_a_tablet_a_laptop_or_a_sheet(browse, report):
    page = browse(report)
    page.locator(".query").first.click()
    for media, width in (
        ("screen", 390),
        ("screen", 740),
        ("screen", 1280),
        ("print", A4_TEXT_WIDTH),
    ):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(LAYOUT_FAULTS) == [], (media, width)
        assert page.locator(".query td").first.bounding_box()["width"] > 300


def test_a_print_holds_every_dataset_query_and_verdict(browse):
    page = browse(samples.wide_suite)
    page.locator("summary").last.click()
    text = printed_text(page.pdf(format="A4"))
    for result in samples.wide_suite().results:
        assert all(f"{figure.value:.4f}" in text for figure in result.figures.values())
        assert set(result.figures["AP"].per_query) <= set(text.split())
    assert len(re.findall(r"\d+/\d+/\d+ (better|inconclusive)", text)) == 3 * len(MEASURES)
    assert text.count("nDCG@10 for 30 of 30 queries.") == 3
    assert page.locator(".query").count() == 3 * 25


def test_a_print_without_backgrounds_has_the_legends_colours(browse):
    page = browse(reports.clean_report)
    page.add_style_tag(content="figure { visibility: hidden }")
    sheets = pypdfium2.PdfDocument(page.pdf(format="A4", print_background=False))
    pictures = (sheet.render(scale=2).to_pil().convert("RGB") for sheet in sheets)
    inks = {"#{:02x}{:02x}{:02x}".format(*ink) for p in pictures for _, ink in p.getcolors(2**24)}
    assert {pen.colour for pen in PENS[:2]} <= inks


def test_ten_systems_are_told_apart_and_no_measure_is_dropped(browse):
    page = browse(samples.ten_systems)
    assert page.locator(".key li").all_inner_texts() == TEN
    colours = [line.get_attribute("stroke") for line in page.locator(".key path").all()]
    assert len(set(colours)) == 10
    lines = page.locator(".keyed .chart").first.locator("g").all()
    assert [line.get_attribute("color") for line in lines] == colours
    titles = page.locator("figure:has(.bars) figcaption").all_inner_texts()
    assert [title.split("\n")[0] for title in titles] == [
        f"{system}, {measure}" for system in TEN[1:] for measure in MEASURES
    ]
    assert page.locator(".verdicts .interval").count() == 9 * len(MEASURES)


def test_past_the_pens_the_first_row_and_the_best_are_drawn():
    rows = [reports.row(f"s{n}", [n / 20]) for n in range(20)]
    assert list(pens(rows).values()) == [rows[0], *rows[-(len(PENS) - 1) :]]


def test_dark_mode_darkens_the_page_and_its_plots_but_not_a_print(browse):
    page = browse(reports.clean_report)

    def lightness(selector, style):
        colour = page.locator(selector).first.evaluate(f"e => getComputedStyle(e).{style}")
        return int(colour.removeprefix("rgb(").split(",")[1])

    light = lightness("body", "backgroundColor"), lightness(".chart text", "fill")
    page.emulate_media(color_scheme="dark")
    assert lightness("body", "backgroundColor") < 40 and lightness(".chart text", "fill") > 150
    page.emulate_media(media="print")
    assert (lightness("body", "backgroundColor"), lightness(".chart text", "fill")) == light


def test_a_suite_has_one_table_and_a_section_for_each_dataset(browse):
    page = browse(reports.suite_report)
    assert page.locator(".groups span").all_inner_texts() == ["first", "second", "average"]
    assert page.locator("summary").all_inner_texts() == ["first", "second"]
    assert "frail on second could not run" in page.inner_text(".notice.failed")


def test_every_case_of_a_finding_is_on_the_page(browse):
    def flagged(n):
        finding = Finding("tie-order", f"s{n}", f"case {n}.", "Untie them.", {"AP": "qualified"})
        return reports.row(f"s{n}", [0.5]).with_findings([finding])

    page = browse(lambda: Report(tuple(map(flagged, range(6)))))
    page.click(".notice summary")
    assert re.findall(r"case (\d)", page.inner_text(".notice")) == list("012345")


def test_the_measures_and_the_marks_in_use_are_explained_under_the_table(browse):
    page = browse(reports.clean_report)
    terms = page.locator("dt").all_inner_texts()
    meanings = dict(zip(terms, page.locator("dd").all_inner_texts(), strict=True))
    assert terms == ["nDCG@10", "P@5", "key", "bold", "▲"]
    assert meanings["P@5"] == "The share of the top 5 that is relevant."
    assert meanings["▲"] == "Better than old, by more than chance explains."


def test_every_sheet_of_a_printed_query_list_has_its_headings(browse):
    values = {f"question{n}": n / 200 for n in range(150)}
    rows = reports.row("earlier", values), reports.row("later", values)
    sheets = pypdfium2.PdfDocument(browse(lambda: reports.compared(*rows)).pdf(format="A4"))
    texts = ["".join(sheet.get_textpage().get_text_bounded().split()) for sheet in sheets]
    lists = [text for text in texts if "question" in text]
    assert len(lists) > 2 and all("queryearlierlaterdifference" in text for text in lists)


@pytest.mark.parametrize("report", [samples.long_names, samples.wide_suite, samples.chunk_sizes])
def test_on_a_sheet_no_table_is_set_below_8_points_and_no_number_is_broken(browse, report):
    page = browse(report, A4_TEXT_WIDTH)
    page.emulate_media(media="print")
    sizes = page.locator("table").evaluate_all(
        "all => all.map((t) => getComputedStyle(t).fontSize)"
    )
    assert min(float(size.removesuffix("px")) for size in sizes) * 72 / 96 >= 8
    assert page.evaluate(LAYOUT_FAULTS) == []


def test_gains_and_losses_say_against_what(browse):
    assert (
        browse(reports.clean_report).locator("h2:has-text('Gains and losses against old')").count()
    )


def test_a_history_that_hardly_moves_is_flat_and_one_that_moves_is_not(chromium):
    def fall(*values):
        rows = [
            HistoryRow(
                "runs/a/1", n, "2026-01-01", None, None, "a", "d", False, {"AP": f}, [], None
            )
            for n, f in enumerate((Figure("reported", value) for value in values), 1)
        ]
        page.set_content(history.render([rows], "html"))
        first, last = (point.bounding_box()["y"] for point in page.locator(samples.POINTS).all())
        return (last - first) / page.locator(".chart").bounding_box()["height"]

    with chromium.new_page() as page:
        assert abs(fall(0.36451, 0.36446)) < 0.001
        assert fall(0.36, 0.33) > 0.2


def test_a_scope_is_stated_in_the_page_and_the_terminal(lab, chromium):
    lab.config("some", "{type: python, function: 'mine:search'}", "scope: {id: [d1, d2]}\n")
    said = "only results within the scope count: the 2 documents whose id is 'd1' or 'd2'"
    assert said in lab.run("eval", "some").out and "scope" not in lab.run("eval", "mine").out
    with chromium.new_page() as page:
        page.set_content(lab.run("eval", "some", "--format", "html").out)
        assert said in page.inner_text("body")
        assert "scope" in page.locator("dt").all_inner_texts()


def test_a_slices_table_keeps_a_system_that_is_withheld(browse):
    def with_a_drifter():
        report, figures = samples.long_names(), dict.fromkeys(MEASURES, Figure("withheld"))
        drifter = replace(reports.row("drifter", [0.5]), figures=figures)
        return replace(report, results=(*report.results, drifter))

    rows = browse(with_a_drifter).locator(".slices .figures tr", has_text="drifter")
    assert [row.count("withheld") for row in rows.all_inner_texts()] == [len(MEASURES)] * 2


def priced():
    def row(name, quality, ms, **cost):
        return replace(reports.row(name, [quality] * 5), latency=Latency(ms, 2 * ms), cost=cost)

    hidden = row("hidden", 0.9, 1).with_findings(
        [Finding("code", "hidden", "", "", {"AP": "withheld"})]
    )
    rows = row("quick", 0.4, 10, usd=0.002), row("slow", 0.3, 50, usd=0.001), row("best", 0.6, 90)
    far = replace(row("far", 0.9, 1), latency=Latency(1, 2, recorded="elsewhere"))
    return Report((*rows, hidden, far))


def test_quality_is_plotted_against_latency_and_cost_and_the_beaten_are_marked(browse):
    panel = browse(priced).locator(".panel", has_text="Quality against")
    assert [" ".join(text.split()) for text in panel.locator("figcaption").all_inner_texts()] == [
        "AP against latency Beaten on both: slow by quick.",
        "AP against usd None is beaten on both.",
    ]
    assert panel.locator(".key li").all_inner_texts() == ["quick", "slow", "best"]
    points = panel.locator("figure").first.locator(samples.POINTS).all()
    assert ["beaten" in point.get_attribute("class") for point in points] == [False, True, False]
    xs, ys = ([point.bounding_box()[axis] for point in points] for axis in "xy")
    assert (xs[1] - xs[0]) / (xs[2] - xs[0]) == pytest.approx(0.5, abs=0.02)
    assert (ys[1] - ys[0]) / (ys[2] - ys[0]) == pytest.approx(-0.5, abs=0.02)
    assert browse(reports.clean_report).locator(".panel", has_text="Quality against").count() == 0
