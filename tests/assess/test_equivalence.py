import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import ttost_paired

from harness.core.key import Assessor, Key, Lineage
from harness.report.render import render
from tests import reports
from tests.reports import assessed, compared, rankings, row


def systems(random, shifts, queries=30):
    base = random.uniform(0.3, 0.7, queries)
    others = [base + shift + random.normal(0, 0.05, queries) for shift in shifts]
    return base, others, [row(f"s{n}", list(each)) for n, each in enumerate([base, *others])]


@pytest.mark.extras
def test_the_p_equals_statsmodels_with_holms_correction():
    random, seen = np.random.default_rng(0), set()
    for trial in range(60):
        margin = random.uniform(0.005, 0.06)
        base, others, rows = systems(random, random.normal(0, 0.02, 1 + trial % 3))
        alone = [ttost_paired(other, base, -margin, margin)[0] for other in others]
        rejected, expected, *_ = multipletests(alone, method="holm")
        found = compared(*rows, equivalent=margin).comparisons
        assert [c.p_equivalent for c in found] == pytest.approx(expected, rel=1e-9)
        assert [c.equivalent for c in found] == list(rejected)
        seen |= set(rejected)
    assert seen == {True, False}


@pytest.mark.parametrize(("test", "trials"), [("t", 400), ("randomisation", 100)])
def test_systems_as_far_apart_as_the_margin_are_seldom_called_equivalent(test, trials):
    random = np.random.default_rng(1)

    def shown(shift):
        *_, rows = systems(random, [shift], queries=18)
        return compared(*rows, equivalent=0.05, test=test).comparisons[0].equivalent

    assert sum(shown(0.05) for _ in range(trials)) <= 0.08 * trials
    assert sum(shown(0) for _ in range(20)) >= 17


def test_ties_that_could_part_two_systems_leave_them_not_shown_to_be_equivalent():
    key = Key.of({query: {"z": 1} for query in reports.QUERIES}, Lineage("independent"))

    def within(second_score):
        runs = ({q: [("z", 2.0), ("a", s)] for q in reports.QUERIES} for s in (1.0, second_score))
        rows = (assessed(f"s{n}", run, key, ["P@1"]) for n, run in enumerate(runs))
        return compared(*rows, equivalent=0.05).comparisons[0].equivalent

    assert (within(1.5), within(2.0)) == (True, False)


def test_an_equivalence_on_a_models_grades_says_so():
    lineage = Lineage("independent", assessors=(Assessor("model", "tiny-llm"),))
    key = Key(reports.complete_key().table, lineage)
    report = compared(*(assessed(name, rankings(0.3), key) for name in "ab"), equivalent=0.01)
    said = " ".join(render(report).split())
    assert "Within 0.01 (two one-sided tests" in said
    assert "tiny-llm" in report.comparisons[0].equivalent_caveat
    assert f"; but {report.comparisons[0].equivalent_caveat}." in said


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "html"])
def test_every_format_for_people_says_what_is_and_is_not_shown(format):
    *_, rows = systems(np.random.default_rng(2), [0, 0.1])
    said = " ".join(render(compared(*rows, equivalent=0.05), format).split())
    assert "s1 against s0 (AP)." in said.partition("Within 0.05")[2].partition("Not shown")[0]
    assert "Not shown to be within 0.05: s2 against s0 (AP)." in said
    assert "ithin 0" not in render(compared(*rows), format)


def test_compare_sets_equivalent_only_when_it_is_asked(workspace):
    reports.write_files(workspace)
    command = "compare", "qrels.txt", "old.trec", "new.trec", "-m", "AP", "--format", "json"
    asked = (["--equivalent", "0.9"], ["--equivalent", "0.01"], [])
    found = [workspace(*command, *flag).json["comparisons"][0]["equivalent"] for flag in asked]
    assert found == [True, False, None]
    assert "must be above 0" in workspace(*command, "--equivalent", "-0.01").err


def test_a_table_in_a_document_keeps_its_equivalence_and_verifies(lab):
    lab.run("eval", "mine", "other", "--equivalent", "0.5", "--into", "results.md")
    assert "Within 0.5 (two one-sided tests" in (lab.path / "results.md").read_text()
    assert lab.run("verify", "results.md").status == 0
