import gzip
import json
from random import Random

import pytest
from pydantic import ValidationError

from harness.core.errors import HarnessError
from harness.core.files import cache_folder
from tests.corpora import opened, run_of, system

TERMS = [f"w{n}" for n in range(200)] + ["##ing", "the", "The", ".", "a b", "熊", "\x01", "x" * 300]
FILES = {"type": "impact", "documents": "docs.jsonl", "queries": "weights.jsonl"}


def lines(vectors):
    return "".join(json.dumps({"id": name, "vector": v}) + "\n" for name, v in vectors.items())


def weighted(workspace, documents, queries):
    workspace.write("docs.jsonl", lines(documents))
    workspace.write("weights.jsonl", lines(queries))
    workspace.write("queries.json", json.dumps({name: f"query {name}" for name in queries}))
    return opened(queries="queries.json")


@pytest.mark.parametrize("scale", [None, 100])
def test_impact_search_equals_a_plain_dot_product(workspace, scale):
    random = Random(0)

    def generated(prefix, n, terms):
        ids = (f"{prefix}{number}" for number in range(n))
        return {i: {t: random.randint(0, 300) for t in random.sample(TERMS, terms)} for i in ids}

    def saved(vectors):
        return {i: {t: w / (scale or 1) for t, w in v.items()} for i, v in vectors.items()}

    documents = generated("d", 100, 40) | {"empty": {}, "control": {"\x01": 5}}
    queries = generated("q", 20, 60) | {"all": dict.fromkeys(TERMS, 1), "none": {}}
    dataset = weighted(workspace, saved(documents), saved(queries))
    run = run_of(dataset, **FILES, scale=scale)

    for name, query in queries.items():
        dots = {d: sum(w * v.get(t, 0) for t, w in query.items()) for d, v in documents.items()}
        hits = run.table.filter(query=name)
        expected = {doc: dot for doc, dot in dots.items() if dot}
        assert dict(hits["doc", "score"].rows()) == pytest.approx(expected, abs=1e-3)
        assert [dots[doc] for doc in hits["doc"]] == sorted(expected.values(), reverse=True)
    assert run.table["score"].max() > 2**31 / 10_000


def test_anserinis_own_layout_and_an_existing_index_give_the_same_run(workspace, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(workspace.path / "cache"))
    documents = {"a": {"bear": 3}, "b": {"bear": 1, "honey": 5}}
    dataset = weighted(workspace, documents, {"1": {"bear": 2, "honey": 1}})
    expected = [("1", "b", 7.0, 1), ("1", "a", 6.0, 2)]
    (workspace.path / "parts").mkdir()
    for name, vector in documents.items():
        packed = gzip.compress(lines({name: vector}).encode())
        (workspace.path / "parts" / f"{name}.jsonl.gz").write_bytes(packed)
    workspace.write("topics.tsv", "1\tbear bear honey\nunasked\tbear\n")
    settings = {"type": "impact", "queries": "topics.tsv"}
    assert run_of(dataset, **settings, documents="parts").table.rows() == expected
    next(path for path in cache_folder("lucene").iterdir() if path.is_dir()).rename("index")
    assert run_of(dataset, **settings, index="index").table.rows() == expected


def test_edited_weights_make_a_new_experiment(workspace):
    dataset = weighted(workspace, {"a": {"x": 2}, "b": {"x": 1}}, {"1": {"x": 1}})
    before = system(**FILES).sources()
    assert run_of(dataset, **FILES).ranking("1") == ["a", "b"]
    workspace.write("docs.jsonl", lines({"a": {"x": 2}, "b": {"x": 3}}))
    assert run_of(dataset, **FILES).ranking("1") == ["b", "a"]
    assert system(**FILES).sources() != before


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ('{"id": "b", "vector": {"x": 0.25}}', "is 0.25; .*set `scale: 100`"),
        ('{"id": "b", "vector": {"x": -1}}', "from 0 to 10,000"),
        ('{"id": "b", "vector": {"x": 1e9}}', "from 0 to 10,000"),
        ('{"id": "b", "vector": {"x": "1"}}', "must be a number"),
        ('{"id": "b", "vector": [0.1, 0.2]}', "expected .*TERM: WEIGHT"),
        ('{"id": "a", "vector": {"x": 1}}', "has weights twice"),
    ],
)
def test_faulty_weights_are_refused_with_their_line(workspace, second, message):
    dataset = weighted(workspace, {}, {"1": {"x": 1}})
    workspace.write("docs.jsonl", lines({"a": {"x": 1}}) + second)
    with pytest.raises(HarnessError, match=f"docs.jsonl:2: .*{message}"):
        run_of(dataset, **FILES)


def test_a_query_without_weights_is_no_empty_answer(workspace):
    dataset = weighted(workspace, {"a": {"x": 1}}, {"1": {"x": 1}, "2": {"x": 1}})
    workspace.write("weights.jsonl", lines({"1": {"x": 1}}))
    with pytest.raises(HarnessError, match=r"no weights for 1 query .*: 2"):
        run_of(dataset, **FILES)
    with pytest.raises(ValidationError, match="either `documents`"):
        system(type="impact", queries="weights.jsonl")
