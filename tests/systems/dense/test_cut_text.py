import json

import pytest

from harness.systems.base import retrieve
from harness.systems.dense.onnx_models import OnnxEncoder
from tests.corpora import corpus, opened, system

LONG = "east " * 40


@pytest.fixture
def cuts(compass):
    """The remarks on cut text, from a model that reads 10 tokens."""
    model = compass(transformer={"max_seq_length": 10})
    return lambda dataset, **stated: retrieve(system(**model, **stated), dataset).remarks[1:]


@pytest.fixture
def beir(workspace):
    workspace.write("set/corpus.jsonl", json.dumps({"_id": "d", "title": "", "text": LONG}))
    workspace.write("set/queries.jsonl", json.dumps({"_id": "q", "text": "east"}))
    workspace.write("set/qrels/test.tsv", "query-id\tcorpus-id\tscore\nq\td\t1\n")
    return opened(documents="set")


def test_a_users_long_texts_are_a_finding_and_are_counted_once(workspace, cuts, monkeypatch):
    dataset = corpus(workspace, {"a": LONG, "b": "east " * 10}, {"q": "east"})
    (cut,) = cuts(dataset)
    assert (cut.code, cut.message) == (
        "cut-text",
        "the limit of 10 tokens cut 1 of 2 documents, and 60% of the tokens went unread.",
    )
    monkeypatch.setattr(OnnxEncoder, "tokens", lambda _, text: {"east": 1}[text])
    assert cuts(dataset) == (cut,)


def test_chunks_that_fit_are_clean_and_a_small_loss_is_a_note(workspace, cuts):
    dataset = corpus(workspace, {"a": "east east. " * 20}, {"q": "east"})
    assert cuts(dataset, chunks={"sentences": 3}) == ()
    (cut,) = cuts(corpus(workspace, {"a": "east " * 11, "b": "west " * 9}, {"q": "east"}))
    assert (cut.code, "5% of the tokens" in cut.message) == ("", True)


def test_long_queries_are_counted_too(workspace, cuts):
    (cut,) = cuts(corpus(workspace, {"a": "east"}, {"q": LONG}))
    assert (cut.code, "1 of 1 query, and 75%" in cut.message) == ("cut-text", True)


@pytest.mark.parametrize(
    ("stated", "code"),
    [({}, ""), ({"max_tokens": 5}, "cut-text"), ({"chunks": {"sentences": 1}}, "cut-text")],
)
def test_a_public_collection_gets_a_note_only_in_the_published_set_up(cuts, beir, stated, code):
    assert [cut.code for cut in cuts(beir, **stated)] == [code]
