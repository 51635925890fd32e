import json
import random
from collections import Counter
from dataclasses import replace

import pytest
import pytrec_eval

from harness.assess.diagnosis import diagnose
from harness.assess.report import Report
from harness.core.key import Key, Lineage
from harness.core.run import Run
from harness.data.datasets.spec import DatasetSpec
from harness.report import terminal
from harness.report.queries import overview
from harness.scoring.query_fields import Weighting
from tests import reports
from tests.data.passages import handbook
from tests.reports import assessed

CORPUS = [f"d{n}" for n in range(25)]
ABSENT = ["gone1", "gone2"]


def scored(rankings):
    return {q: [(doc, 100.0 - n) for n, doc in enumerate(docs)] for q, docs in rankings.items()}


def diagnosed(rankings, grades, measure, **more):
    row = assessed(
        "one", scored(rankings), Key.of(grades, Lineage("independent")), [measure], **more
    )
    return diagnose(row, [row])


@pytest.mark.parametrize("seed", range(12))
def test_causes_and_headroom_equal_an_independent_count(tmp_path, seed):
    draw, queries = random.Random(seed), [f"q{n}" for n in range(12)]
    k, level = draw.choice([1, 3, 5]), draw.choice([1, 2])
    (tmp_path / "docs.tsv").write_text("id\ttext\n" + "".join(f"{doc}\ttext\n" for doc in CORPUS))
    (tmp_path / "queries.tsv").write_text("".join(f"{query}\ttext\n" for query in queries))
    dataset = DatasetSpec(documents=tmp_path / "docs.tsv", queries=tmp_path / "queries.tsv").open()
    grades = {q: {d: draw.choice([1, 2]) for d in draw.sample(CORPUS + ABSENT, 8)} for q in queries}
    a, b = ({q: draw.sample(CORPUS, draw.randint(1, 9)) for q in queries} for _ in "ab")
    pooled = {q: sorted({*a[q], *b[q]}) for q in queries}
    fused = {q: draw.sample(pooled[q], min(len(pooled[q]), 8)) for q in queries}
    final = {q: draw.sample(fused[q], len(fused[q])) for q in queries}

    def row(name, run, *inputs):
        key, measures = Key.of(grades, Lineage("independent")), [f"P(rel={level})@{k}"]
        return replace(assessed(name, scored(run), key, measures, dataset=dataset), inputs=inputs)

    last = row("final", final, row("fused", fused, row("a", a), row("b", b)))
    found = diagnose(last, [last])

    expected = {}
    for q in queries:
        for doc in (
            d for d, grade in grades[q].items() if grade >= level and d not in final[q][:k]
        ):
            if doc in fused[q][:k]:
                expected[q, doc] = "demoted", "final"
            elif doc in a[q][:k] + b[q][:k]:
                expected[q, doc] = "demoted", "fused"
            elif doc in pooled[q]:
                expected[q, doc] = "below-cutoff", None
            else:
                expected[q, doc] = "not-in-corpus" if doc in ABSENT else "not-retrieved", None
    misses = [(q, miss) for q, each in found.misses.items() for miss in each]
    assert {(q, miss.doc): (miss.cause, miss.demoted_by) for q, miss in misses} == expected
    assert Counter(found.causes) == Counter(cause for cause, _ in expected.values())

    def best(candidates):
        hits = (sum(grades[q].get(doc, 0) >= level for doc in candidates[q]) for q in queries)
        return pytest.approx(sum(min(n, k) / k for n in hits) / len(queries))

    assert (found.headroom.reranked, found.headroom.retrieved) == (best(final), best(pooled))
    figure = last.figures[found.measure.name].value
    assert figure + sum(each.cost for each in found.shortfalls) == best(grades)


def test_the_headroom_on_a_real_track_is_pytrec_evals_figure_for_the_best_order(workspace, dl21):
    key, run = dl21 / "qrels.txt", dl21 / "runs" / "watpff.trec"
    (row,) = workspace("queries", key, run, "-m", "nDCG@10", "--format", "json").json["results"]
    grades = pytrec_eval.parse_qrel(key.read_text().splitlines())
    hits = pytrec_eval.parse_run(run.read_text().splitlines())
    best = {q: {doc: float(grades[q].get(doc, 0)) for doc in hits[q]} for q in grades}
    values = pytrec_eval.RelevanceEvaluator(grades, {"ndcg_cut.10"}).evaluate(best).values()
    expected = sum(value["ndcg_cut_10"] for value in values) / len(grades)
    assert row["diagnosis"]["headroom"]["reranked"] == pytest.approx(expected)


def test_a_frequent_query_costs_more_than_a_worse_rare_one():
    rankings, grades = {"rare": "xya", "frequent": "xa"}, {"rare": {"a": 1}, "frequent": {"a": 1}}
    traffic = Weighting("count", {"rare": 1, "frequent": 9})
    plain, weighted = (diagnosed(rankings, grades, "RR", weighting=w) for w in (None, traffic))
    assert [each.query for each in plain.shortfalls] == ["rare", "frequent"]
    assert [(each.query, each.cost) for each in weighted.shortfalls] == [
        ("frequent", pytest.approx(0.9 / 2)),
        ("rare", pytest.approx(0.1 * 2 / 3)),
    ]


def test_a_query_that_scores_all_that_its_key_allows_does_not_fail():
    grades = {"one answer": {"a": 1}, "none": {"a": 0}, "missed": {"z": 1}}
    found = diagnosed(dict.fromkeys(grades, "abc"), grades, "P@3")
    assert [each.query for each in found.shortfalls] == ["missed"]


def test_a_relevant_document_outside_the_scope_is_no_miss():
    found = diagnosed({"q": "xab"}, {"q": {"a": 1, "b": 1}}, "P@1", scope={"x", "a"})
    assert [miss.doc for miss in found.misses["q"]] == ["a"]


def test_a_query_with_unjudged_results_is_shown_as_that_and_not_as_failing(workspace):
    reports.write_run(workspace, "run.trec", scored({"wrong": "xya", "unseen": "uva"}))
    workspace.write(
        "qrels.txt", "wrong 0 x 0\nwrong 0 y 0\nwrong 0 a 1\nunseen 0 a 1\nunseen 0 x 0"
    )
    said = workspace("queries", "qrels.txt", "run.trec", "-m", "P@2").out
    assert (
        "falls short on 1 of 2 queries" in said and "\nwrong " in said and "\nunseen " not in said
    )
    assert "Not listed as failing: unseen." in said

    # Where a key lists only what is relevant, all else is taken as not relevant.
    workspace.write("qrels.txt", "wrong 0 a 1\nunseen 0 a 1")
    said = workspace("queries", "qrels.txt", "run.trec", "-m", "P@2").out
    assert "falls short on 2 of 2 queries" in said and "Unjudged" not in said


def test_a_circular_key_gives_no_cause_and_no_headroom(workspace):
    reports.write_files(workspace)
    reports.write_key(workspace, reports.key_from("old", reports.rankings(0.2)))
    arguments = "queries", "qrels.txt", "old.trec", "-m", "P@5"
    (row,) = workspace(*arguments, "--format", "json").json["results"]
    assert row["misses"] is row["diagnosis"]["headroom"] is None
    assert {each["missed"] for each in row["diagnosis"]["queries"]} == {None}
    said = workspace(*arguments).out
    assert "not shown, as recall is withheld on this key" in said and "reranking" not in said


def test_a_pipelines_misses_name_the_stage_and_tell_when_no_word_is_shared(workspace):
    texts = {
        "a": "red shoes",
        "b": "red boots",
        "c": "the crimson sneakers",
        "d": "a shoe",
        "x": "x",
    }
    workspace.write(
        "docs.tsv", "id\ttext\n" + "".join(f"{doc}\t{text}\n" for doc, text in texts.items())
    )
    workspace.write("queries.tsv", "q1\tthe red shoes\nq2\tred\nq3\tred\n")
    workspace.write("qrels.txt", "q1 0 c 1\nq1 0 d 1\nq1 0 gone 1\nq2 0 a 1\nq3 0 b 1\n")
    reports.write_run(workspace, "first.trec", scored(dict.fromkeys(("q1", "q2", "q3"), "abx")))
    workspace.write("mine.py", "def flip(query, documents): return list(range(len(documents)))")
    workspace.write(
        "flipped.yaml",
        """
        dataset: {documents: docs.tsv, queries: queries.tsv}
        qrels: qrels.txt
        system:
          type: rerank
          function: mine:flip
          of: {name: first, type: run, path: first.trec}
        measures: [P@1]
        """,
    )
    said = [" ".join(line.split()) for line in workspace("queries", "flipped.yaml").out.split("\n")]
    assert said[0] == "flipped scores 0.0000 on P@1, and falls short on 3 of 3 queries:"
    assert any(line.endswith("demoted by flipped (1 to 3)") for line in said)
    assert {"not retrieved 1 1", "not retrieved, no shared word 1 1"} <= set(said)
    assert "P@1 of its earlier stages: first 0.3333." in said
    row = workspace("queries", "flipped.yaml", "--format", "json").json["results"][-1]
    assert row["misses"] == {
        "not-in-corpus": 1,
        "not-retrieved": 2,
        "below-cutoff": 1,
        "demoted": 1,
    }
    assert (
        "demoted by flipped; first had it at 1"
        in workspace("queries", "flipped.yaml", "--query", "q2", "--limit", "1").out
    )
    against = workspace("queries", "flipped.yaml", "--baseline", "first").out
    assert against.startswith("P@1, flipped against first: 0 queries gained, 2 tied, 1 lost.")


def test_on_a_key_of_passages_a_miss_is_a_passage_of_which_nothing_is_read(workspace):
    handbook.write(workspace, "{type: python, function: 'mine:search'}")
    hits = [{"text": "Parcels leave on Mondays."}, {"text": "A refund takes five days."}]
    workspace.write("mine.py", f"def search(q, k): return {json.dumps(hits)}")

    def causes(measure):
        (row,) = workspace("queries", "my.yaml", "-m", measure, "--format", "json").json["results"]
        return +Counter(row["misses"])

    assert causes("SpanR(chars=25)") == {"below-cutoff": 1, "not-retrieved": 1}
    assert causes("SpanR(chars=26)") == {"not-retrieved": 1}


def test_a_random_systems_misses_are_said_to_be_its_first_runs():
    key = Key.of({"q": {"a": 1}}, Lineage("independent"))
    later = (Run.of(scored({"q": "xa"})),) * 2
    row = assessed("dice", scored({"q": "ax"}), key, ["P@1"], repeats=later)
    said = terminal.write(overview(Report((row,)), 10))
    assert "no miss in the first run" in said and "those of the first of its 3 runs" in said
