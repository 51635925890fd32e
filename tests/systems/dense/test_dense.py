import os
import shutil
import socket
import subprocess
import sys

import pytest

from harness.core.errors import HarnessError
from harness.systems.dense.onnx_models import OnnxEncoder
from tests.corpora import corpus, run_of, system

DOCS = {
    "bear": "A grizzly stalks hikers in the forest.",
    "shark": "A great white attacks swimmers.",
    "court": "A jury argues over a murder case.",
}
QUERIES = {"q1": "dangerous bear", "q2": "legal drama"}
PINNED = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"


@pytest.fixture
def encoded(monkeypatch):
    texts, encode = [], OnnxEncoder.encode

    def noting(encoder, new, side):
        texts.extend(encoder.prefix(side) + text for text in new)
        return encode(encoder, new, side)

    monkeypatch.setattr(OnnxEncoder, "encode", noting)
    return texts


@pytest.fixture(scope="module")
def model_files():
    dense = system(type="dense")
    dense._encoder()
    return dense._source().folder(list)


def best_score(dataset, **settings):
    return run_of(dataset, type="dense", **settings).table["score"][0]


def test_documents_are_found_by_meaning_whatever_their_order(workspace, monkeypatch):
    run = run_of(corpus(workspace, DOCS, QUERIES), type="dense")
    assert [run.ranking(query)[0] for query in QUERIES] == ["bear", "court"]
    monkeypatch.setenv("HARNESS_CACHE", str(workspace.path / "empty"))
    backwards = (dict(reversed(items.items())) for items in (DOCS, QUERIES))
    assert run_of(corpus(workspace, *backwards), type="dense").table.equals(run.table)


def test_an_edit_costs_only_its_document_and_queries_are_never_cached(workspace, encoded):
    run_of(corpus(workspace, DOCS, QUERIES), type="dense")
    encoded.clear()
    run = run_of(corpus(workspace, DOCS | {"shark": "dangerous bear"}, QUERIES), type="dense")
    assert encoded == ["dangerous bear", *QUERIES.values()]
    assert run.table.row(0) == ("q1", "shark", 1.0, 1)


def test_text_is_read_to_256_tokens_and_chunks_reach_beyond(workspace):
    endings = {"near": "It rained. " * 60, "far": "It rained. " * 90}
    documents = {
        f"{name}{n}": f"{start}{end}."
        for name, start in endings.items()
        for n, end in enumerate(["Bear", "Jury"])
    }
    dataset = corpus(workspace, documents, {"q": "Bear."})
    scores = dict(run_of(dataset, type="dense").table.select("doc", "score").rows())
    assert scores["near0"] > scores["near1"]
    assert scores["far0"] == scores["far1"]
    chunked = run_of(dataset, type="dense", chunks={"sentences": 1})
    assert chunked.table.select("doc", "score").rows()[:2] == [("near0", 1.0), ("far0", 1.0)]


def test_prefixes_go_before_queries_and_passages(workspace, encoded):
    dataset = corpus(workspace, {"d": "honey"}, {"q": "bees"})
    run_of(dataset, type="dense", query_prefix="query: ", passage_prefix="passage: ")
    assert encoded == ["passage: honey", "query: bees"]


@pytest.mark.parametrize("settings", [{"pooling": "cls"}, {"max_tokens": 4}])
def test_a_setting_that_changes_vectors_has_its_own_cache(workspace, settings):
    dataset = corpus(workspace, {"d": DOCS["bear"]}, {"same": DOCS["bear"], "z": "bear"})
    usual, changed = run_of(dataset, type="dense"), run_of(dataset, type="dense", **settings)
    assert usual.table["score"][0] == changed.table["score"][0] == 1.0
    assert usual.table["score"][1] != changed.table["score"][1]


def test_a_folder_is_a_model_named_by_its_content(workspace, model_files):
    shutil.copytree(model_files, "mini")
    dataset = corpus(workspace, DOCS, QUERIES)
    assert best_score(dataset, model="mini") == best_score(dataset)
    before = system(type="dense", model="mini").environment()["model"]
    workspace.write("mini/tokenizer.json", "{}")
    assert system(type="dense", model="mini").environment()["model"] != before
    with pytest.raises(HarnessError, match="mini: the model did not load"):
        best_score(dataset, model="mini")


def test_two_downloads_of_one_model_have_one_identity(workspace):
    def downloaded(day):
        workspace.write(f"{day}/model.onnx", "weights")
        workspace.write(f"{day}/.cache/huggingface/download/model.onnx.metadata", day)
        workspace.write(f"{day}/.git/logs/HEAD", day)
        dense = system(type="dense", model=day, depends_on=[day])
        return dense.environment()["model"], *dense.sources().values()

    assert downloaded("monday") == downloaded("friday")


def test_more_tokens_than_the_model_takes_is_a_message(workspace, capfd):
    with pytest.raises(HarnessError, match="max_tokens"):
        best_score(corpus(workspace, {"d": "bear " * 600}, QUERIES), max_tokens=600)
    assert capfd.readouterr() == ("", "")


SCRIPT = """
from harness.core.errors import Unavailable
from harness.systems.dense import hub
from harness.systems.dense.system import Dense

hub.PATIENCE = 0.2
dense = Dense(type="dense")
print(dense.environment()["model"])
try:
    print(dense._encoder().encode(["bear"], "query").shape)
except Unavailable as error:
    print(error)
"""


def with_hub_at(listener, **variables):
    variables["HF_ENDPOINT"] = f"http://127.0.0.1:{listener.getsockname()[1]}"
    variables["HF_HUB_ETAG_TIMEOUT"] = "100000"
    command = [sys.executable, "-c", SCRIPT]
    return subprocess.check_output(command, env=os.environ | variables, text=True, timeout=120)


def test_a_model_that_is_here_is_used_with_no_network_call(model_files):
    with socket.create_server(("127.0.0.1", 0)) as hub:
        assert with_hub_at(hub) == f"{PINNED}\n(1, 384)\n"
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):
            hub.accept()


@pytest.mark.extras
@pytest.mark.parametrize(("listens", "cause"), [(True, "Timeout"), (False, "refused")])
def test_a_silent_or_closed_hub_makes_the_model_unavailable(tmp_path, listens, cause):
    with socket.socket() as hub:
        hub.bind(("127.0.0.1", 0))
        if listens:
            hub.listen()
        identity, message = with_hub_at(hub, HF_HUB_CACHE=str(tmp_path)).splitlines()
    assert identity == PINNED
    assert "could not be fetched" in message
    assert cause in message
