import pytest
from pydantic import ValidationError

from harness.core.errors import HarnessError, SystemFailure
from harness.core.run import Run
from harness.systems.base import retrieve
from harness.systems.dense import torch_models
from tests.corpora import corpus, run_of, system
from tests.lab import Lab

FIRST = Run.of({"q": [("a", 90), ("c", 80), ("b", 70), ("e", 60), ("d", 50)]})
RERANK = {"type": "rerank", "of": {"type": "bm25"}, "top": 3}


@pytest.fixture
def dataset(workspace):
    documents = {"a": "x", "b": "bear bear", "c": "x", "d": "bear bear bear", "e": "x"}
    return corpus(workspace, documents, {"q": "bear"})


@pytest.fixture
def reranked(workspace, dataset):
    def run(body, first=FIRST, start="def"):
        workspace.write("mine.py", f"{start} score(query, documents):\n    {body}\n")
        return run_of(dataset, first, function="mine:score", **RERANK)

    return run


@pytest.mark.parametrize("start", ["def", "async def"])
def test_only_the_top_is_reordered_and_ties_keep_the_inputs_order(reranked, capfd, start):
    run = reranked("print('hi'); return (d.text.count(query) for d in documents)", start=start)
    hits = [("b", 2), ("a", 0), ("c", 0), ("e", -1), ("d", -2)]
    assert run.table.select("doc", "score").rows() == hits
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 1 / 0", "mine.py:2: ZeroDivisionError"),
        ("return [1, 2]", "2 scores for 3 documents"),
        ("return [1, float('nan'), 2]", "the score of c is not a finite number"),
        ("return [(d.id, 1) for d in documents]", "expected a list with a number for each"),
        ("return {'1': 1, '2': 2, '3': 3}", "expected a list with a number for each"),
        ("return ['0.5', '0.1', '0.2']", "returned '0.5', '0.1' and '0.2', not among the ids"),
        ("return ['a', 1, 2]", "expected a list with a number for each"),
        ("pass", "expected a list with a number for each"),
    ],
)
def test_a_bad_answer_names_the_query_and_the_cause(reranked, body, message):
    with pytest.raises(SystemFailure, match=f"mine:score, on query 'q': {message}"):
        reranked(body)


@pytest.mark.parametrize("answer", ["[d.id for d in documents[::-1]]", "reversed(documents)"])
def test_ids_that_are_digits_are_an_order_and_never_scores(workspace, answer):
    dataset = corpus(workspace, dict.fromkeys(["30", "10", "20", "40"], "x"), {"q": "x"})
    first = Run.of({"q": [("30", 4), ("10", 3), ("20", 2), ("40", 1)]})
    workspace.write("mine.py", f"def score(query, documents): return {answer}")
    run = run_of(dataset, first, function="mine:score", **RERANK)
    assert run.ranking("q") == ["20", "10", "30", "40"]
    workspace.write("mine.py", "def score(query, documents): return [20, 10, 30]")
    with pytest.raises(SystemFailure, match="its numbers are the documents' ids"):
        run_of(dataset, first, function="mine:score", **RERANK)


@pytest.mark.parametrize(
    ("answer", "ranking", "note"),
    [
        ("['b', 'b']", "baced", "it left out 2 documents in 1 of 1 query; they follow"),
        ("[]", "acbed", "it left out 3 documents"),
        ("['b', 'a', 'c']", "baced", None),
        ("[2, 0, 1]", "abced", "look like positions from argsort"),
        ("[0, 1, 2]", "bcaed", None),
    ],
)
def test_what_an_order_leaves_out_follows_and_is_counted(workspace, dataset, answer, ranking, note):
    workspace.write("mine.py", f"def score(query, documents): return {answer}")
    found = retrieve(system(function="mine:score", **RERANK), dataset, (FIRST,))
    assert "".join(found.run.ranking("q")) == ranking
    assert found.run.table["score"].is_sorted(descending=True)
    assert [note in remark.message for remark in found.remarks] == [True] * bool(note)


@pytest.mark.parametrize(
    "code",
    [
        "def score(query, documents, best): return [best]",
        "class score:\n def __init__(self, best): self.best = best\n"
        " def __call__(self, query, documents): return [self.best]",
    ],
)
def test_options_reach_a_function_at_each_call_and_a_class_once(workspace, dataset, code):
    workspace.write("mine.py", code)
    run = run_of(dataset, FIRST, function="mine:score", options={"best": "c"}, **RERANK)
    assert run.ranking("q")[0] == "c"


def test_a_reranker_that_ends_its_process_is_a_named_failure(reranked):
    with pytest.raises(SystemFailure, match="mine:score, on query 'q': exited with status 0"):
        reranked("import os; os._exit(0)")


def test_a_reranker_gets_the_querys_id_and_its_files_are_noted(workspace, dataset):
    workspace.write("best/q", "b")
    workspace.write(
        "mine.py",
        """
        def score(query, documents, query_id):
            return [document.id == open(f"best/{query_id}").read() for document in documents]
        """,
    )
    retrieval = retrieve(system(function="mine:score", **RERANK), dataset, (FIRST,))
    assert retrieval.run.ranking("q")[0] == "b"
    assert {path.name for path in retrieval.files} == {"mine.py", "q"}


def test_a_document_that_the_corpus_lacks_is_named(reranked):
    with pytest.raises(HarnessError, match="1 id that docs lacks: zebra"):
        reranked("return [1]", Run.of({"q": [("zebra", 1)]}))


def test_the_function_is_a_source_and_a_component(workspace):
    workspace.write("mine.py", "score = len")
    rerank = system(function="mine:score", **RERANK)
    assert ([path.name for path in rerank.sources()], rerank.components()) == (
        ["mine.py"],
        ("mine:score",),
    )
    assert system(**rerank.model_dump(mode="json")) == rerank


@pytest.mark.parametrize(
    "settings", [RERANK | {"model": "a/cross-encoder"}, {"type": "dense", "runtime": "torch"}]
)
def test_a_missing_extra_gives_the_install_command(dataset, monkeypatch, settings):
    monkeypatch.setattr(torch_models, "find_spec", lambda name: None)
    with pytest.raises(HarnessError, match=r"pip install '\.\[torch\]'"):
        run_of(dataset, FIRST, **settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({}, "either a `function` or"), ({"model": "m", "of": [{"type": "ql"}] * 2}, "one system")],
)
def test_a_mistake_is_refused_in_the_config(settings, message):
    with pytest.raises(ValidationError, match=message):
        system(**RERANK | settings)


def test_a_secret_in_a_wrong_answer_is_not_quoted(workspace, monkeypatch):
    monkeypatch.setenv("VENDOR_API_KEY", "sk-abcdef123456789")
    lab = Lab(workspace)
    lab.write("leaky.py", "import os\ndef f(query, texts): return [os.environ['VENDOR_API_KEY']]")
    lab.config("leaky", "{type: rerank, function: 'leaky:f', of: mine.yaml}")
    output = lab.run("eval", "leaky", "--format", "markdown")
    assert (output.status, "VENDOR_API_KEY" in output.err) == (2, True)
    assert "abcdef" not in output.out + output.err
