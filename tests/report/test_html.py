import json
import re
from dataclasses import replace

import pytest

from harness.core.figure import Finding
from harness.report.html.explorer import explorer
from harness.report.render import render
from harness.results.curves import curves
from harness.results.listings import listings
from harness.results.report import Report
from tests import reports
from tests.reports import HOSTILE, QUERIES, RELEVANT, rankings


@pytest.fixture
def browse(chromium, tmp_path):
    """Opens a report. Any request beyond the file, script error or dialog fails the test."""
    page, file, trouble = chromium.new_page(), tmp_path / "report.html", []
    page.on("request", lambda r: r.url == file.as_uri() or trouble.append(r.url))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))

    def open_(report):
        file.write_text(render(report, "html"), encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield open_
    page.close()
    assert trouble == []


def column(page, n):
    return [float(text) for text in page.locator(f".query td:nth-child({n})").all_inner_texts()]


def test_the_query_list_sorts_and_opens_into_both_rankings(browse):
    report = reports.clean_report()
    page = browse(report)
    assert page.locator("figure svg").count() == 3
    page.click(".more")
    assert column(page, 4) == sorted(column(page, 4), reverse=True)
    for _ in range(2):
        page.click(".queries th:has-text('old')")
    expected = sorted(report.results[0].figures["nDCG@10"].per_query.values())
    assert column(page, 2) == pytest.approx(expected, abs=1e-4)

    page.fill("[name=find]", "q17")
    page.click(".query")
    for side, skill in zip(page.locator(".side").all(), (0.2, 0.6), strict=True):
        top = [doc for doc, _ in rankings(skill)["q17"][:10]]
        assert side.locator("> .entry .doc").all_inner_texts() == top
        grades = side.locator("> .entry .grade").all_inner_texts()
        assert grades == [f"grade {int(doc in RELEVANT)}" for doc in top]
        assert set(side.locator(".missed .doc").all_inner_texts()) == RELEVANT - set(top)
    page.click(".query")
    assert page.locator(".side").count() == 0


def test_hostile_text_stays_text(browse):
    page = browse(reports.hostile_report())
    assert set(page.locator(".query button").all_text_contents()) == set(HOSTILE)
    page.locator(".query").first.click()
    assert page.locator(".side h3").first.inner_text() == "<b>bold</b>"
    assert page.locator("b, img").count() == 0
    assert HOSTILE[7] in page.locator("svg text").all_text_contents()


def test_a_suite_has_one_table_and_a_section_for_each_dataset(browse):
    page = browse(reports.suite_report())
    assert page.locator(".groups span").all_inner_texts() == ["first", "second", "average"]
    assert page.locator("summary").all_inner_texts() == ["first", "second"]
    assert "frail on second could not run" in page.inner_text(".notice.failed")


def test_one_system_has_no_difference_column(browse):
    page = browse(Report(reports.clean_report().results[:1]))
    assert page.locator(".queries th").all_text_contents() == ["query", "old"]


def test_on_a_circular_key_there_is_no_recall_curve_and_no_list_of_misses():
    # Recall is not among the measures asked for, and is withheld all the same.
    own = reports.assessed("own", rankings(0.3), reports.key_from("own", rankings(0.3)), ["P@5"])
    found = curves(own)
    assert {figure.value for figure in found.recall.values()} == {None}
    assert found.precision[5].value == own.figures["P@5"].value
    assert listings([own], QUERIES)[0]["q1"].missed is None


def test_a_figure_withheld_after_the_checks_leaves_no_curve_values_or_results():
    old, new = reports.clean_report().results
    new = new.with_findings([Finding("not-reproduced", "new", "no", "", {"P@5": "withheld"})])
    assert curves(new) is None
    text = render(Report((old, new)), "html")
    data = json.loads(re.search(r'application/json">(.*?)</script>', text)[1])
    assert data["systems"][1]["listings"] is None
    assert set(data["systems"][1]["figures"][1]["values"]) == {None}
    assert "missed" not in data["systems"][0]["listings"][0]
    assert curves(replace(old, scored=None)) is None


def test_a_large_report_keeps_the_results_of_the_queries_that_differ_most():
    results = reports.clean_report().results
    data = explorer(results, 0, budget=2)
    old, new = (result.figures["nDCG@10"].per_query for result in results)
    pairs = zip(data["queries"], data["systems"][0]["listings"], strict=True)
    assert [query for (query, _), listing in pairs if listing] == [
        max(old, key=lambda query: abs(new[query] - old[query]))
    ]
