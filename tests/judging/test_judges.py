from pathlib import Path

import pytest

from harness.core.key import Assessor
from harness.data.datasets.base import Document
from harness.data.keys.judgment_log import Entry
from harness.judging.assessor_agreement import cohen_kappa
from harness.judging.judges.base import Pair
from harness.judging.judges.rule import Rule
from harness.judging.store import record, refresh
from harness.judging.terms import marked, query_terms
from tests.judging.shop import DATASET, done, grades, log, scored

FILM = Document(
    "f", "Grizzly\nTwo BEARS raid the boxes of a city.", {"title": "Grizzly", "year": 7}
)


def judge_by(shop, judge, *flags):
    shop.write("judge.yaml", judge)
    return shop("judge", "k.qrels", "--judge", "judge.yaml", *flags)


def by_function(shop, body):
    shop.write("mine.py", f"def grade(query, document):\n    {body}\n")
    return judge_by(shop, "{type: python, function: 'mine:grade'}")


@pytest.mark.parametrize(
    ("query", "settings", "grade"),
    [
        ("the bear in the cities", {}, 1),
        ("bear box", {}, 1),
        ("bear wolf", {}, 0),
        ("bear wolf", {"query_words": 0.5}, 1),
        ("bea", {}, 0),
        ("bear", {"fields": "title"}, 0),
        ("bear wolf", {"query_words": {1: 0.2, 2: 0.5, 3: 1}}, 2),
        ("wolf", {"query_words": 0, "where": {"year": 7}}, 1),
        ("bear", {"where": {"year": 8}}, 0),
        ("?!", {}, 0),
    ],
)
def test_a_rule_grades_by_query_words_and_fields(query, settings, grade):
    pair = Pair("q", query, FILM)
    assert list(Rule(type="rule", **settings).grade([pair])) == [(pair, grade)]


def test_marking_keeps_the_text_and_marks_whole_words():
    pieces = marked("Bears bear a beard", query_terms("a bear"))
    assert pieces == ["", "Bears", " ", "bear", " a beard"]


@pytest.mark.parametrize("setting", ["fields: [titel]", "where: {titel: x}"])
def test_a_rule_on_a_field_that_no_document_has_is_an_error(pooled, setting):
    output = judge_by(pooled, f"{{type: rule, {setting}}}")
    assert output.status == 2 and "did you mean 'title'?" in output.err
    assert not log()


def test_a_function_that_gives_no_grade_leaves_the_pair_open(pooled):
    output = by_function(pooled, "print('noise'); return None if document.id == 'd00' else 2.0")
    assert "2 judgments needed" in output.out and "noise" not in output.out
    assert set(grades().values()) == {2}


@pytest.mark.parametrize(
    ("answer", "cause"),
    [("1 / 0", "mine.py:2: ZeroDivisionError"), ("0.5", "returned 0.5"), ("'1'", "returned '1'")],
)
def test_a_failing_function_names_the_pair_and_keeps_finished_work(pooled, answer, cause):
    output = by_function(pooled, f"return {answer} if document.id == 'd02' else True")
    assert output.status == 2 and cause in output.err and "'d02'" in output.err
    assert grades() == {("q1", "d00"): 1, ("q1", "d01"): 1}


def test_a_key_for_other_queries_is_not_taken_as_all_zeros(pooled):
    pooled.write("other.qrels", "301 0 d00 1\n")
    output = pooled("judge", "k.qrels", "--from-qrels", "other.qrels")
    assert output.status == 2 and "none of the queries" in output.err
    assert not log()


def test_a_judge_that_reads_documents_needs_a_dataset(shop):
    done(shop, "pool", "a.trec", "--depth", 2, "-o", "k.qrels")
    assert "--dataset or --config" in judge_by(shop, "type: rule").err
    assert judge_by(shop, "type: rule", "--config", "a.yaml").status == 0
    assert len(grades()) == 4


def test_a_second_judge_grades_only_when_asked_and_agreement_is_reported(judged):
    assert "two judges" in done(judged, "judge", "k.qrels", "--agreement").out
    loose = "{type: rule, query_words: 0.5}"
    judge_by(judged, loose)
    assert len(log()) == 18
    out = judge_by(judged, loose, "--again").out
    judge_by(judged, loose, "--again")
    assert len(log()) == 36
    # 10 of 18 agree, and chance gives (3 × 11 + 15 × 7) / 18².
    assert out.splitlines()[1].split()[-4:] == ["18", "56%", "0.23", "0.23"]
    assert sum(grades().values()) == 11


def test_kappa_is_the_textbooks_and_undefined_without_variation():
    first, second = [1] * 25 + [0] * 25, [1] * 20 + [0] * 5 + [1] * 10 + [0] * 15
    assert cohen_kappa(first, second) == pytest.approx(0.4)
    assert cohen_kappa([0, 1], [1, 0]) == -1
    assert cohen_kappa([2, 2], [2, 2]) is None


def test_a_models_key_is_called_model_labelled_in_every_format_and_when_passed_on(judged):
    assert "model-labelled" not in scored(judged, "a.trec", "P@5")[1]
    record(Path("k.qrels"), [Entry("q1", "d00", 1, Assessor("model", "tiny-llm"), "e")])
    refresh(Path("k.qrels"))
    for form in ("table", "json", "markdown", "csv", "latex"):
        out = done(judged, "score", "k.qrels", "a.trec", "-m", "P@5", "--format", form).out
        assert "model-labelled, by tiny-llm" in out
    done(judged, "pool", "b.trec", "-o", "new.qrels")
    done(judged, "judge", "new.qrels", "--from-qrels", "k.qrels")
    figures, findings = scored(judged, "b.trec", "P@5", key="new.qrels")
    assert "model-labelled" in findings and figures["P@5"]["status"] == "qualified"


@pytest.mark.parametrize(("judge", "flagged"), [("both", True), ("other", False)])
def test_a_judge_that_is_part_of_the_system_qualifies_its_figures(shop, judge, flagged):
    shop.write("mine.py", "both = other = lambda q, x: ['d00'] if isinstance(x, int) else 1")
    recipe = f"{{pool: {{}}, judge: {{type: python, function: 'mine:{judge}'}}}}"
    system = "{type: python, function: 'mine:both'}"
    shop.write("my.yaml", f"{DATASET}system: {system}\nqrels: {recipe}\nmeasures: [P@1]\n")
    figure = shop("eval", "my.yaml", "--format", "json").json["results"][0]["figures"]["P@1"]
    assert ("judge-in-system" in figure.get("findings", ())) == flagged


def test_pairs_that_a_key_with_zeros_lacks_are_counted_and_stay_unjudged(pooled):
    pooled.write("old.qrels", "q1 0 d00 1\nq1 0 d01 0\nq2 0 d00 0\nq2 0 d01 1\nq2 0 d02 0\n")
    output = done(pooled, "judge", "k.qrels", "--from-qrels", "old.qrels")
    assert "old.qrels has no grade for 13 pairs, which stay open." in output.err
    assert scored(pooled, "a.trec", "Judged@5")[0]["Judged@5"]["value"] == 0.5


def test_a_list_of_relevant_documents_gives_zeros_for_its_own_queries_and_says_so(pooled):
    pooled.write("old.qrels", "q1 0 d00 1\n")
    output = done(pooled, "judge", "k.qrels", "--from-qrels", "old.qrels")
    assert (
        "no grade for 8 pairs. It lists only relevant pairs, so they are taken as 0" in output.err
    )
    assert "no grade for 9 pairs, which stay open" in output.err
    assert {query for query, _ in grades()} == {"q1"} and sum(grades().values()) == 1
    figures, findings = scored(pooled, "a.trec", "Judged@5")
    assert figures["Judged@5"]["status"] == "qualified"
    assert "0 to 8 pairs that old.qrels never judged" in findings["judged-only"]["message"]
    pooled.write("old.qrels.lineage.json", '{"origin": "independent"}')
    assert "judged-only" not in scored(pooled, "a.trec", "Judged@5")[1]
