import re
from dataclasses import replace
from html import unescape

import numpy as np
import pytest
from scipy.stats import ttest_rel

from harness.assess.leaders import standing
from harness.assess.report import Failure, Report, TableStyle
from harness.core.figure import Finding
from harness.report.render import render
from harness.scoring.query_fields import Slice
from tests import reports
from tests.reports import assessed, compared, rankings, row

LOW, HIGH = [0.1, 0.2, 0.3] * 10, [0.5, 0.7, 0.6] * 10
NEARLY_HIGH = [0.7, 0.5, 0.57] * 10


def opening(report):
    return unescape(re.search("<h1>(.*)</h1>", render(report, "html"))[1])


def both(name, ap, other, measure="R@100"):
    one = row(name, ap)
    return replace(one, figures={**one.figures, **row(name, other, measure=measure).figures})


def test_a_system_is_recommended_when_it_beats_the_runner_up():
    assert opening(compared(row("old", LOW), row("new", HIGH), row("worst", [0] * 30))) == (
        "Choose new: it beats the runner-up, old, by more than chance explains "
        "(AP 0.6000 against 0.2000, over 30 queries)."
    )


def test_beating_the_baseline_is_not_beating_the_runner_up():
    report = compared(row("old", LOW), row("a", NEARLY_HIGH), row("b", HIGH))
    assert [c.verdict for c in report.comparisons] == ["better", "better"]
    assert ttest_rel(HIGH, NEARLY_HIGH).pvalue > 0.05
    assert opening(report) == (
        "There is no clear winner: the lead of b over the runner-up, a, could be chance "
        "(AP 0.6000 against 0.5900, over 30 queries), so choose on other grounds or add queries."
    )


def test_the_sentence_never_claims_more_than_the_tables_verdict():
    weak = [row(f"weak{n}", [0.9, 0.09] * 15) for n in range(8)]
    report = compared(row("old", [0.5] * 30), row("new", [0.6] * 18 + [0.43] * 12), *weak)
    assert report.comparisons[0].p < 0.05 < report.comparisons[0].p_adjusted
    assert opening(report).startswith("There is no clear winner")


def test_equal_systems_get_a_winner_in_at_most_5_percent_of_trials():
    random = np.random.default_rng(0)

    def has_winner(systems):
        rows = [row(f"s{n}", list(random.integers(11, size=20) / 10)) for n in range(systems)]
        return standing(Report(tuple(rows))).clear

    assert sum(has_winner(3 + trial % 4) for trial in range(400)) <= 20


def test_a_winner_with_a_caveat_is_not_recommended():
    findings = [
        Finding("gate-missed", "new", "", fails=True),
        Finding("generated-questions", "new", "", effects={"AP": "qualified"}),
    ]
    old, new = both("old", LOW, HIGH, "RR"), both("new", HIGH, LOW, "RR")
    said = opening(compared(old, new.with_findings(findings)))
    assert said.startswith("new leads: it beats old by more than chance explains")
    assert said.endswith(
        "; but the questions are generated, old is better on RR "
        "and new fails a check (gate-missed)."
    )


def test_a_winner_that_loses_on_a_slice_is_not_recommended():
    many, few = reports.QUERIES[:20], reports.QUERIES[20:]
    slices = {Slice("tenant", "many"): many, Slice("tenant", "few"): few}
    runs = {"old": rankings(0.25), "new": rankings(0.9, many) | rankings(-0.2, few)}
    said = opening(
        compared(*(assessed(n, run, None, ["AP"], slices=slices) for n, run in runs.items()))
    )
    assert said.startswith("new leads") and said.endswith(
        "; but old is better on AP for tenant=few."
    )


def test_a_loss_to_production_and_a_system_that_failed_are_in_the_sentence():
    rows = both("production", LOW, HIGH), both("a", HIGH, LOW), both("b", [0.8, 0.9, 1] * 10, LOW)
    report = replace(compared(*rows), failures=(Failure("c", "", "no"),))
    said = opening(report)
    assert said.startswith("b leads: it beats the runner-up, a,")
    assert said.endswith("; but production is better on R@100 and c could not run.")


def test_rivals_that_win_on_the_same_measure_share_one_clause():
    rivals = [both(name, LOW, HIGH) for name in "abc"]
    said = opening(compared(both("new", HIGH, LOW), *rivals))
    assert said.endswith("; but a, b and c are better on R@100.")


def test_a_finding_that_leaves_the_difference_alone_is_no_caveat_and_digits_are_kept():
    cut = Finding("cut-text", "new", "", effects={"AP": "qualified"})
    report = compared(row("old", LOW), row("new", HIGH).with_findings([cut]))
    said = opening(replace(report, style=TableStyle(digits=2)))
    assert said.startswith("Choose new") and said.endswith("0.60 against 0.20, over 30 queries).")


def withheld(result):
    return result.with_findings([Finding("not-reproduced", "", "", effects={"AP": "withheld"})])


@pytest.mark.parametrize(
    ("report", "start"),
    [
        (lambda: Report((row("one", LOW),)), "one scores 0.2000 on AP over 30 queries, with no"),
        (lambda: Report((), failures=(Failure("one", "", "no"),)), "No system could run"),
        (lambda: Report((withheld(row("one", LOW)),)), "Decide nothing on this report"),
        (
            lambda: compared(row("a", LOW), row("b", LOW)),
            "There is no clear winner: a and b are level",
        ),
        (
            lambda: compared(row("a", LOW), row("b", HIGH[:20])),
            "There is no proven winner: b is ahead of a",
        ),
        (
            reports.circular_report,
            "There is no proven winner: own is ahead of other",
        ),
        (
            lambda: compared(row("a", LOW), row("b", HIGH), withheld(row("c", [1] * 30))),
            "b leads: of the 2 systems that can be compared, it beats a by",
        ),
        (reports.suite_report, "new leads: on each of the 2 datasets it beats the runner-up"),
        (
            lambda: compared(
                row("a", LOW, "news"),
                row("b", HIGH, "news"),
                row("a", HIGH, "law"),
                row("b", NEARLY_HIGH, "law"),
            ),
            "No system is a clear winner on all 2 datasets: b beats the runner-up on news; on law",
        ),
    ],
)
def test_the_sentence_says_what_the_report_can_decide(report, start):
    assert opening(report()).startswith(start)
