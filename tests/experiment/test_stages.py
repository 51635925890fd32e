import re
import shutil
from dataclasses import dataclass

import pandas as pd
import pytest

import harness
from tests.conftest import ROOT
from tests.corpora import registered
from tests.lab import DATA
from tests.pages import run_page

DATASET = {
    "documents": {"a": "bear", "b": "shark", "c": "bear cub"},
    "queries": {"q1": "bear", "q2": "shark"},
    "qrels": {"q1": {"c": 1}, "q2": {"b": 1}},
}
FRAME = pd.DataFrame({"qid": ["q1", "q1", "q2", "q2"], "docno": [*"acab"], "score": [2, 1, 2, 1]})
MINE = "{name: first, type: python, function: 'mine:search', depth: 10"


def values(report):
    return {row.system: row.figures["RR"].value for row in report.results}


@pytest.mark.parametrize("run", [FRAME, {"q1": ["a", "c"], "q2": ["a", "b"]}])
def test_a_stage_is_a_callable_and_its_input_a_run_in_memory(workspace, run):
    def reranker(function):
        return {"type": "rerank", "of": run, "function": function}

    systems = {"same": reranker(lambda q, docs: docs), "back": reranker(lambda q, docs: docs[::-1])}
    report = harness.evaluate(systems=systems, dataset=DATASET, measures="RR")
    assert values(report).items() >= {"run": 0.5, "same": 0.5, "back": 1}.items()
    assert not list(workspace.path.glob("runs/*"))


def test_a_callable_rewrites_for_a_live_system(workspace):
    def exact(query, k):
        return [id_ for id_, text in DATASET["documents"].items() if text == query]

    cub = {"type": "rewrite", "of": exact, "function": lambda q: q.replace("bear", "bear cub")}
    report = harness.evaluate(systems={"cub": cub}, dataset=DATASET, measures="RR")
    assert values(report) == {"exact": 0.5, "cub": 1}


def suite(lab, *systems, rest=""):
    lab.write("last.py", "def rerank(query, documents, n=1): return documents[-n:]")
    rows = "".join(f"\n  - {system}" for system in systems)
    lab.write("suite.yaml", f"{DATA}measures: [RR]\n{rest}systems:{rows}")
    return lab.eval("suite.yaml")


def test_of_names_another_row_which_runs_once_for_all_the_points_of_a_grid(lab):
    rerank = "{type: rerank, of: first, function: 'last:rerank', grid: {options.n: [1, 10]}}"
    output = suite(lab, rerank, MINE + "}")
    found = {row["system"]: row["figures"]["RR"]["value"] for row in output.json["results"]}
    assert found == {"first": 1, "rerank(n=1)": 0.5, "rerank(n=10)": 1}
    assert lab.calls() == 2 * 8


@pytest.mark.parametrize(
    ("systems", "message"),
    [
        ([MINE + "}", "{type: rrf, of: [frist]}"], "suite.yaml:6: .*did you mean 'first'"),
        ([MINE + ", grid: {depth: [5, 9]}}", "{type: rrf, of: [first]}"], r"'first\(depth=5\)'"),
        (["{name: a, type: rrf, of: [b]}", "{name: b, type: rrf, of: [a]}"], "built on itself"),
    ],
)
def test_a_name_that_is_not_one_other_row_is_refused(lab, systems, message):
    output = suite(lab, *systems)
    assert output.status == 2
    assert re.search(message, output.err), output.err


@dataclass(frozen=True)
class Found(harness.Measure):
    family = "Found"
    bonus: float = 0

    def value(self, ranking):
        return (len(ranking.slots) + self.bonus) / 4


def test_a_measure_of_the_callers_own_is_passed_as_it_is(lab):
    scored = harness.score(
        DATASET["qrels"], FRAME, measures=Found(2, bonus=1), gates="Found@2 >= 1"
    )
    assert (scored.results[0].figures["Found@2"].value, scored.exit_status) == (0.5, 1)
    (row,) = harness.evaluate("mine", measures=[Found(2), "RR"]).results
    assert (row.figures["Found@2"].value, row.reproduction) == (0.25, "unrecorded")


def test_a_measure_cannot_take_the_name_of_another():
    mine = type("Mine", (Found,), {"family": "RR"})
    with pytest.raises(harness.HarnessError, match="another measure is called RR"):
        harness.score(DATASET["qrels"], FRAME, measures=mine())


def test_rewrites_are_stored_with_the_record(lab):
    lab.write("again.py", "def rewrite(query): return ['query 0', query]")
    lab.config("again", "{type: rewrite, function: 'again:rewrite', of: mine.yaml}")
    assert lab.state("again") == ("recorded", 0)
    row = harness.evaluate("again", rescore=True).results[-1]
    assert (row.rewrites["q0"], row.rewrites["q3"]) == (["query 0"], ["query 0", "query 3"])


def test_a_second_queries_file_on_a_collections_key_gets_a_verdict(workspace, monkeypatch):
    queries = {f"q{n}": "good" for n in range(8)}
    grades = [(query, "a", 1) for query in queries]
    registered(monkeypatch, "tiny", {"a": "x", "b": "y"}, queries, grades)
    workspace.write("other.tsv", "".join(f"{query}\tbad\n" for query in queries))
    workspace.write("s.py", "def f(query, k): return ['a', 'b'] if query == 'good' else ['b', 'a']")
    system = "measures: [RR]\nsystem: {type: python, function: 's:f'}"
    workspace.write("old.yaml", f"dataset: tiny\n{system}")
    workspace.write("new.yaml", f"dataset: {{id: tiny, queries: other.tsv}}\nqrels: tiny\n{system}")
    (comparison,) = harness.evaluate(["old", "new"]).comparisons
    assert (comparison.system, comparison.difference, comparison.verdict) == ("new", -0.5, "worse")

    workspace.write("few.qrels", "q0 0 a 1\n")
    workspace.write(
        "new.yaml", f"dataset: {{id: tiny, queries: other.tsv}}\nqrels: few.qrels\n{system}"
    )
    report = harness.evaluate(["old", "new"])
    assert not report.comparisons
    assert "Rows on different documents or keys get no verdict against each other." in report.notes


@pytest.mark.extras
def test_the_guide_goes_from_a_pipeline_to_what_to_fix_first(workspace, collection):
    collection("beir/scifact/test")
    workspace("init")
    shutil.copytree(ROOT / (dense := "runs/beir-scifact-test/dense"), dense)
    said = " ".join(run_page("rag.md", workspace, start="## What to fix first")[-1].out.split())
    assert "reranked scores 0.5169 on nDCG@10, and falls short on 209 of 300 queries" in said
    for why in ("by hybrid (5 to 24)", "the cutoff (at 22)", "by reranked (6 to 15)"):
        assert f"{why} itself" in said
