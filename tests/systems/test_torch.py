import pytest

from harness.core.run import Run
from harness.scoring.measures import parse_measures
from harness.scoring.scorer import score
from tests.corpora import corpus, opened, run_of, system

pytestmark = pytest.mark.extras

CROSS_ENCODER = {
    "type": "rerank",
    "of": {"type": "bm25"},
    "model": "cross-encoder/ms-marco-MiniLM-L6-v2",
}
DOCS = {
    "city": "Berlin is known for its museums.",
    "other": "Paris has two million inhabitants.",
    "answer": "Berlin has a population of 3.5 million.",
}
QUERY = {"q": "How many people live in Berlin?"}


def test_minilm_ranks_the_films_as_the_onnx_one_does():
    films = opened("films")
    onnx, torch = (run_of(films, type="dense", runtime=runtime) for runtime in ("onnx", "torch"))
    assert onnx.top(10).table.drop("score").equals(torch.top(10).table.drop("score"))
    both = onnx.table.join(torch.table, on=["query", "doc"])
    assert len(both) == len(films.query_texts()) * len(films.ids)
    assert (both["score"] - both["score_right"]).abs().max() < 1e-5
    measures = parse_measures(["nDCG@10", "R@100"])
    assert score(onnx, films.key(), measures) == score(torch, films.key(), measures)


def test_another_model_is_used_with_its_prefixes_and_recorded_by_commit(workspace):
    settings = {"type": "dense", "runtime": "torch", "model": "intfloat/e5-small-v2"}
    prefixes = {"query_prefix": "query: ", "passage_prefix": "passage: "}
    dataset = corpus(workspace, DOCS, QUERY)
    run = run_of(dataset, **settings, **prefixes)
    assert run.ranking("q")[0] == "answer"
    assert not run.table.equals(run_of(dataset, **settings).table)
    name, commit = system(**settings).environment()["model"].split("@")
    assert (name, len(commit)) == ("intfloat/e5-small-v2", 40)


def test_a_cross_encoder_puts_the_answer_first_and_says_nothing(workspace, capfd):
    dataset = corpus(workspace, DOCS, QUERY)
    first = Run.of({"q": [(doc, 1) for doc in DOCS]})
    run = run_of(dataset, first, **CROSS_ENCODER)
    assert run.ranking("q")[0] == "answer"
    capfd.readouterr()
    assert run_of(dataset, first, **CROSS_ENCODER).table.equals(run.table)
    assert capfd.readouterr() == ("", "")
